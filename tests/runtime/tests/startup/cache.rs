//! The cache of kernels. A mock CUBIN names the process that compiled it.

use crate::environment::{Environment, run_if_child};
use gpu_runtime::Kernel;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// One kernel at one source location, before and after an edit to its helper.
macro_rules! versions {
    ($($version:ident: $addend:literal $(, $option:ident)?;)*) => {$(
        mod $version {
            use gpu_runtime::prelude::*;

            #[device]
            fn helper(value: u32) -> u32 {
                value + $addend
            }

            #[kernel($($option)?)]
            pub fn step(values: &mut Cells<u32>) {
                values[0] = helper(values[0]);
            }
        }
    )*};
}

versions! { first: 1001; edited: 1002; fast: 1001, fast_math; }

/// Whether a CUBIN came from the cache. It must be the right one either way.
fn is_cached(kernel: Kernel, target: &str) -> bool {
    let cubin = String::from_utf8(kernel.cubin(target).unwrap()).unwrap();
    let (head, source) = cubin.split_once('\n').unwrap();
    let source = source.split_inclusive('\n').filter(|line| !line.starts_with("#line"));
    assert!(head.contains(target) && source.collect::<String>() == kernel.cuda_source().unwrap());
    !head.starts_with(&format!("{} ", std::process::id()))
}

fn compile_selected_case() -> String {
    let (kernel, target) = match std::env::var("CASE").as_deref() {
        Ok("helper") => (edited::step::kernel(), "sm_90"),
        Ok("options") => (fast::step::kernel(), "sm_90"),
        Ok("target") => (first::step::kernel(), "sm_80"),
        _ => (first::step::kernel(), "sm_90"),
    };
    if is_cached(kernel, target) { "cached" } else { "compiled" }.into()
}

fn create_environment() -> Environment {
    Environment::new().with_nvrtc(13, 0)
}

fn get_default_directory(environment: &Environment) -> PathBuf {
    environment.directory.join(".cache/gpu-runtime")
}

fn list_files(cache: &Path) -> Vec<PathBuf> {
    let list = |directory: &Path| fs::read_dir(directory).unwrap().map(|file| file.unwrap().path());
    list(cache).flat_map(|shard| list(&shard)).collect()
}

#[track_caller]
fn assert_compiles_once(environment: &Environment) {
    assert_eq!([environment.run_child(), environment.run_child()], ["compiled", "cached"]);
}

#[test]
fn the_source_the_options_the_target_and_nvrtc_make_the_key() {
    run_if_child(compile_selected_case);
    let mut environment = create_environment();
    for case in ["first", "helper", "options", "target"] {
        environment = environment.with_variable("CASE", case);
        assert_compiles_once(&environment);
    }
    let environment = environment.with_nvrtc(13, 1);
    assert_compiles_once(&environment);
    let library = environment.directory.join("libnvrtc.so.13");
    let patched = [fs::read(&library).unwrap(), vec![0]].concat();
    fs::write(library, patched).unwrap();
    assert_compiles_once(&environment);
}

#[test]
fn a_corrupt_or_foreign_entry_is_rebuilt() {
    run_if_child(compile_selected_case);
    let other = create_environment().with_variable("CASE", "helper");
    other.run_child();
    let foreign = fs::read(&list_files(&get_default_directory(&other))[0]).unwrap();
    let environment = create_environment();
    assert_compiles_once(&environment);
    let entry = &list_files(&get_default_directory(&environment))[0];
    let valid = fs::read(entry).unwrap();
    let mut flipped = valid.clone();
    flipped[valid.len() - 9] ^= 1;
    let longer = [&valid[..], b"x"].concat();
    for corrupt in
        [&[], &valid[..5], &valid[..200], &valid[..valid.len() - 1], &flipped, &longer, &foreign]
    {
        fs::write(entry, corrupt).unwrap();
        assert_compiles_once(&environment);
    }
}

#[test]
fn the_directory_is_private_and_variables_override_it() {
    run_if_child(compile_selected_case);
    let mut environment = create_environment().with_variable("XDG_CACHE_HOME", "relative");
    let root = environment.directory.clone();
    assert_compiles_once(&environment);
    let mode = get_default_directory(&environment).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    for (variable, value, directory) in
        [("XDG_CACHE_HOME", "xdg", "xdg/gpu-runtime"), ("GPU_CACHE_DIR", "own", "own")]
    {
        environment = environment.with_variable(variable, root.join(value));
        assert_compiles_once(&environment);
        assert_eq!(list_files(&root.join(directory)).len(), 1);
    }
    assert_eq!(environment.with_variable("GPU_CACHE_MIB", "0").run_child(), "compiled");
}

#[test]
fn a_read_only_directory_is_harmless() {
    run_if_child(compile_selected_case);
    let environment = create_environment();
    assert_compiles_once(&environment);
    let directory = get_default_directory(&environment);
    let entry = list_files(&directory).remove(0);
    let set_modes = |mode| {
        for path in entry.ancestors().take(3) {
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0o500);
    assert_eq!(environment.run_child(), "cached");
    let environment = environment.with_variable("CASE", "helper");
    assert_eq!(environment.run_child(), "compiled");
    set_modes(0o700);

    // Permissions do not apply to root, so also replace an entry with a directory, and a directory
    // with a file.
    let environment = environment.with_variable("CASE", "first");
    fs::remove_file(&entry).unwrap();
    fs::create_dir(&entry).unwrap();
    assert_eq!([environment.run_child(), environment.run_child()], ["compiled"; 2]);
    assert!(list_files(&directory).iter().all(|file| file.extension().unwrap() == "cubin"));
    fs::remove_dir_all(&directory).unwrap();
    fs::write(&directory, []).unwrap();
    assert_eq!([environment.run_child(), environment.run_child()], ["compiled"; 2]);
}

#[test]
fn eight_processes_share_a_small_cache_and_keep_it_within_its_limit() {
    run_if_child(|| {
        macro_rules! kernels {
            ($($factor:literal)*) => { [$(crate::scale::kernel::<$factor>()),*] };
        }
        let kernels = kernels!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16);
        let targets = ["sm_75", "sm_80", "sm_90"].repeat(3).into_iter();
        let cases = targets.flat_map(|target| kernels.map(|kernel| (kernel, target)));
        cases.filter(|&(kernel, target)| is_cached(kernel, target)).count().to_string()
    });
    let environment = create_environment().with_variable("GPU_CACHE_MIB", "1");
    let hits: usize = std::thread::scope(|scope| {
        let processes =
            [(); 8].map(|()| scope.spawn(|| environment.run_child().parse::<usize>().unwrap()));
        processes.into_iter().map(|process| process.join().unwrap()).sum()
    });
    let hits = hits + environment.run_child().parse::<usize>().unwrap();
    let files = list_files(&get_default_directory(&environment));
    let bytes: u64 = files.iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!(hits > 0 && bytes <= 1 << 20 && (1..48).contains(&files.len()), "{hits} {bytes}");
    assert!(files.iter().all(|file| file.extension().unwrap() == "cubin"));
}
