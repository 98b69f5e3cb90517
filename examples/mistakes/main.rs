//! Runs classic CUDA mistakes on the CPU device and prints what it reports, then runs each fix.
//!
//! It exits with an error if a mistake goes unreported or a fix gives a wrong result.

mod cases;

use cases::{CASES, Version, layout};
use gpu_runtime::{CpuOptions, Device};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::cpu();
    for case in CASES {
        println!("== {}\n", case.title);
        match (case.run)(&device, Version::Mistaken) {
            Err(error) if error.fault().is_some() => println!("{error}\n"),
            Err(error) => return Err(error.into()),
            Ok(_) => return Err("the mistake went unreported".into()),
        }
        if !(case.run)(&device, Version::Fixed)? {
            return Err("the fix gives a wrong result".into());
        }
        println!("The fix passes: {}.\n", case.fix);
    }

    let device = Device::cpu_with(CpuOptions::default().memory_report(true));
    println!("== Uncoalesced loads and bank conflicts, and their fixes\n");
    for version in [Version::Mistaken, Version::Fixed] {
        if !(layout::sum_three(&device, version)? && layout::transpose_tile(&device, version)?) {
            return Err("a kernel gives a wrong result".into());
        }
        println!("{}", device.memory_report()?);
    }
    Ok(())
}
