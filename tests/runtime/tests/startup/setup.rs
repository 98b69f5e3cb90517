//! What is missing or too old is an error that names the cause and a fix.

use crate::compilers::{OLDEST_WHEEL, find_wheel};
use crate::environment::{Environment, run_if_child};
use crate::scale;
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result, Setup};

/// The variant and the text of the error.
fn format_setup_error<T>(outcome: Result<T>) -> String {
    match outcome {
        Err(Error::Setup(error)) => format!("{error:?}\n{error}"),
        Err(other) => panic!("{other}"),
        Ok(_) => "it works".into(),
    }
}

#[track_caller]
fn assert_setup_error(environment: Environment, variant: &str, expected_phrases: &[&str]) {
    let result = environment.run_child();
    let (debug, text) = result.split_once('\n').unwrap_or_else(|| panic!("{result}"));
    assert!(
        debug.starts_with(variant) && expected_phrases.iter().all(|phrase| text.contains(phrase)),
        "{result}"
    );
}

#[test]
fn a_gpu_that_cannot_work_says_what_to_install() {
    run_if_child(|| {
        let result = format_setup_error(Device::open());
        let (cpu, grid) = (Device::cpu(), Grid::covering(1));
        let mut values = cpu.upload(&[2]).unwrap();
        scale::launch::<3>(&cpu, grid, &mut values).unwrap();
        assert_eq!(values.to_vec().unwrap(), [6]);
        result
    });
    let create_with_driver = |major, minor| Environment::new().with_driver(major, minor);
    let create_complete = || create_with_driver(13, 0).with_nvrtc(13, 0);
    let no_driver = Environment::new().with_variable("GPU_DEVICE", "cuda");
    assert_setup_error(no_driver, "NoDriver", &["libcuda", "install it", "GPU_DEVICE=cpu"]);
    assert_setup_error(create_with_driver(13, 0), "NoNvrtc", &["libnvrtc.so.13", "pip install"]);
    assert_setup_error(
        create_with_driver(12, 6).with_nvrtc(12, 6),
        "NoNvrtc",
        &["is NVRTC 12.6", "from 12.8", "pip install"],
    );
    let not_nvrtc = create_complete().with_variable("GPU_NVRTC", "/no/such/file");
    assert_setup_error(not_nvrtc, "NoNvrtc", &["/no/such/file", "GPU_NVRTC"]);
    assert_setup_error(
        create_with_driver(11, 8).with_nvrtc(12, 8),
        "OldDriver",
        &["CUDA 11.8", "update", "CUDA 12"],
    );
    assert_setup_error(
        create_with_driver(12, 4).with_nvrtc(13, 0),
        "OldDriver",
        &["CUDA 12.4", "install NVRTC 12"],
    );
    let unknown_gpu = create_complete()
        .with_variable("MOCK_INIT_ERROR", "100")
        .with_variable("GPU_DEVICE", "cuda");
    assert_setup_error(unknown_gpu, "DriverFails", &["NO_DEVICE", "update the driver"]);
    for (code, expected_phrases) in [
        ("802", ["SYSTEM_NOT_READY", "nvidia-fabricmanager"]),
        ("803", ["SYSTEM_DRIVER_MISMATCH", "restart"]),
        ("805", ["MPS_CONNECTION_FAILED", "nvidia-cuda-mps-control"]),
        ("999", ["UNKNOWN", "nvidia-smi"]),
    ] {
        assert_setup_error(
            create_complete().with_variable("MOCK_INIT_ERROR", code),
            "DriverFails",
            &expected_phrases,
        );
    }
    assert_setup_error(
        create_complete().with_variable("MOCK_CAPABILITY", "130"),
        "OldNvrtc",
        &["13.0", "sm_130", "install"],
    );
    assert_setup_error(
        create_complete().with_variable("MOCK_CAPABILITY", "70"),
        "OldCard",
        &["Mock GPU is sm_70", "sm_75"],
    );
    assert_setup_error(
        create_complete().with_variable("GPU_DEVICE", "cuda:1"),
        "NoSuchGpu",
        &["GPU 1", "below 1"],
    );
    assert_setup_error(
        create_complete().with_variable("GPU_CACHE_MIB", "big"),
        "BadVariable",
        &["GPU_CACHE_MIB is `big`"],
    );
}

#[test]
fn a_bad_variable_is_named_with_its_choices() {
    run_if_child(|| format_setup_error(Device::open()));
    let cpu = || Environment::new().with_nvrtc(13, 0).with_variable("GPU_DEVICE", "cpu");
    for value in ["gpu", "cuda:", "cuda:-1", "cuda:99999999999999999999"] {
        assert_setup_error(
            cpu().with_variable("GPU_DEVICE", value),
            "BadVariable",
            &[value, "`cuda:N`"],
        );
    }
    for value in ["90", "sm_75,sm90", "compute_90", "sm_70", "sm_76", "sm_"] {
        let expected_phrases = ["GPU_COMPILE_FOR", value, "one of sm_75, sm_80, sm_90"];
        assert_setup_error(
            cpu().with_variable("GPU_COMPILE_FOR", value),
            "BadVariable",
            &expected_phrases,
        );
    }
    assert_setup_error(cpu().with_variable("GPU_COMPILE_FOR", "sm_130"), "OldNvrtc", &["sm_130"]);
    let no_nvrtc = Environment::new().with_variable("GPU_DEVICE", "cpu");
    assert_eq!(no_nvrtc.run_child(), "it works");
    assert_setup_error(
        no_nvrtc.with_variable("GPU_COMPILE_FOR", "sm_90"),
        "NoNvrtc",
        &["pip install"],
    );
    assert_eq!(cpu().with_variable("GPU_COMPILE_FOR", "sm_75, sm_90a").run_child(), "it works");
}

#[test]
fn a_cpu_device_that_was_opened_by_name_reports_a_bad_target_at_its_launch() {
    run_if_child(|| {
        let device = Device::cpu();
        format_setup_error(scale::launch::<2>(
            &device,
            Grid::covering(1),
            device.zeroed(1).unwrap(),
        ))
    });
    let environment =
        Environment::new().with_nvrtc(13, 0).with_variable("GPU_COMPILE_FOR", "hopper");
    assert_setup_error(environment, "BadVariable", &["GPU_COMPILE_FOR is `hopper`"]);
}

#[test]
fn the_latest_nvrtc_that_the_driver_supports_is_chosen() {
    run_if_child(|| Setup::find().nvrtc.unwrap().0.to_string());
    let environment = Environment::new().with_nvrtc(12, 8).with_nvrtc(13, 0);
    assert_eq!(environment.run_child(), "13.0");
    let environment = environment.with_driver(12, 4);
    assert_eq!(environment.run_child(), "12.8");
    assert_eq!(environment.with_driver(13, 0).run_child(), "13.0");
}

#[test]
fn an_nvrtc_without_its_builtins_says_so() {
    run_if_child(|| format_setup_error(scale::kernel::<2>().cubin("sm_90")));
    let environment = Environment::new();
    std::fs::remove_file(environment.directory.join("libnvrtc.so.12")).unwrap();
    std::os::unix::fs::symlink(
        find_wheel(OLDEST_WHEEL),
        environment.directory.join("libnvrtc.so.12"),
    )
    .unwrap();
    std::fs::write(environment.directory.join("libnvrtc-builtins.so.12.8"), []).unwrap();
    assert_setup_error(environment, "NoNvrtc", &["lacks its libnvrtc-builtins.so.12.8"]);
}

#[test]
fn a_set_of_kernels_compiles_in_parallel() {
    run_if_child(|| {
        let kernels = [scale::kernel::<2>(), scale::kernel::<3>()];
        format_setup_error(Device::cpu().prepare(kernels))
    });
    let concurrency = std::thread::available_parallelism().unwrap().get().min(2);
    let environment =
        Environment::new().with_nvrtc(13, 0).with_variable("GPU_COMPILE_FOR", "sm_90");
    assert_eq!(
        environment.with_variable("MOCK_CONCURRENCY", concurrency.to_string()).run_child(),
        "it works"
    );
}
