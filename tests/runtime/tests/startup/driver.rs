//! The calls that reach the driver, and the errors that come back.

use crate::environment::{Environment, run_if_child};
use crate::scale;
use gpu_runtime::cudarc::driver::DriverError;
use gpu_runtime::prelude::*;
use gpu_runtime::{Fault, SetupError};
use std::error::Error;

fn create_gpu_environment() -> Environment {
    Environment::new().with_driver(13, 0).with_nvrtc(13, 0)
}

#[test]
fn a_gpu_that_nvrtc_does_not_list_gets_a_compatible_cubin() {
    run_if_child(|| {
        let device = Device::open().unwrap();
        device.prepare([scale::kernel::<2>()]).unwrap();
        format!("{:?}", device.info().compute_capability.unwrap())
    });
    for (gpu, target, capability) in
        [("101", "sm_101", "(10, 1)"), ("103", "sm_100", "(10, 3)"), ("121", "sm_120", "(12, 1)")]
    {
        let environment = create_gpu_environment()
            .with_variable("MOCK_CAPABILITY", gpu)
            .with_variable("MOCK_TARGET", target);
        assert_eq!(environment.run_child(), capability);
    }
}

#[test]
fn a_graph_clears_memory_on_a_driver_that_rejects_memset_nodes() {
    run_if_child(|| {
        let device = Device::open().unwrap();
        format!("{:?}", device.record(|| device.zeroed::<u32>(100)).map(drop))
    });
    assert_eq!(create_gpu_environment().run_child(), "Ok(())");
}

#[test]
fn use_after_fork_is_named_as_the_cause() {
    unsafe extern "C" {
        fn fork() -> i32;
        fn wait(status: *mut i32) -> i32;
    }
    run_if_child(|| {
        let device = Device::open().unwrap();
        // SAFETY: the only other thread is the test harness, which waits and holds no lock.
        if unsafe { fork() } != 0 {
            // SAFETY: the status may be null.
            unsafe { wait(std::ptr::null_mut()) };
            std::process::exit(0);
        }
        format!("{}\n{}", Device::open().unwrap_err(), device.sync().unwrap_err())
    });
    let errors = create_gpu_environment().run_child();
    assert_eq!(errors.lines().filter(|error| error.contains("`fork`")).count(), 2, "{errors}");
}

#[test]
fn a_setup_error_has_the_error_of_the_driver_as_its_source() {
    run_if_child(|| {
        let error = Device::open().unwrap_err();
        let setup_error = error.source().unwrap().downcast_ref::<SetupError>().unwrap();
        let &driver_error = setup_error.source().unwrap().downcast_ref::<DriverError>().unwrap();
        let wrapped = gpu_runtime::Error::from(driver_error);
        assert_eq!(wrapped.source().unwrap().downcast_ref(), Some(&driver_error));
        format!("{:?}", driver_error.0)
    });
    let environment = create_gpu_environment().with_variable("MOCK_INIT_ERROR", "802");
    assert_eq!(environment.run_child(), "CUDA_ERROR_SYSTEM_NOT_READY");
}

#[test]
fn a_failed_launch_has_its_fault_as_the_source() {
    run_if_child(|| {
        let device = Device::cpu();
        let mut values = device.unwritten(1).unwrap();
        scale::launch::<2>(&device, Grid::covering(1), &mut values).unwrap();
        let errors = [device.sync().unwrap_err(), values.to_vec().unwrap_err()];
        let kernels =
            errors.map(|error| error.source()?.downcast_ref().map(|fault: &Fault| fault.kernel));
        format!("{kernels:?}")
    });
    assert_eq!(Environment::new().run_child(), r#"[Some("scale"), Some("scale")]"#);
}
