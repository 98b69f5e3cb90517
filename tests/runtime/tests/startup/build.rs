//! An application builds with any CUDA toolkit, and with its own selection of cudarc's features.
//!
//! Only cudarc is checked, with the features that the application resolves to: a wrong version fails
//! in its build script, and two versions fail in its bindings.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

/// Checks cudarc for an application with `nvcc` of `toolkit_version` on `PATH`, and returns the
/// version of its bindings. `runtime_options` and `dependencies` go into the manifest.
fn check_cudarc(
    name: &str,
    toolkit_version: &str,
    runtime_options: &str,
    dependencies: &str,
) -> String {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let applications = Path::new(env!("CARGO_TARGET_TMPDIR")).join("applications");
    let directory = applications.join(name);
    fs::create_dir_all(directory.join("src")).unwrap();
    let [runtime, algorithms] = ["gpu-runtime", "algorithms"].map(|path| workspace.join(path));
    let manifest = format!(
        "[workspace]\n[package]\nname = {name:?}\nedition = \"2024\"\n[dependencies]\n\
         gpu-runtime = {{ path = {runtime:?}{runtime_options} }}\n\
         gpu-algorithms.path = {algorithms:?}\n{dependencies}"
    );
    fs::write(directory.join("Cargo.toml"), manifest).unwrap();
    fs::write(directory.join("src/lib.rs"), "").unwrap();
    fs::copy(workspace.join("Cargo.lock"), directory.join("Cargo.lock")).unwrap();
    // cudarc reads the fourth line.
    let script = format!(
        "#!/bin/sh\nprintf '\\n\\n\\nCuda compilation tools, release {toolkit_version}, V0\\n'\n"
    );
    fs::write(directory.join("nvcc"), script).unwrap();
    fs::set_permissions(directory.join("nvcc"), fs::Permissions::from_mode(0o700)).unwrap();

    let output = Command::new(env!("CARGO"))
        .args([
            "check",
            "--offline",
            "--package",
            "cudarc",
            "--message-format",
            "json-render-diagnostics",
        ])
        .current_dir(&directory)
        .env("PATH", format!("{}:{}", directory.display(), std::env::var("PATH").unwrap()))
        .env("CARGO_TARGET_DIR", applications.join("target"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = String::from_utf8(output.stdout).unwrap();
    let get_variable = |name| {
        let (_, rest) = messages.split_once(&format!(r#"["{name}",""#)).unwrap();
        rest.split_once('"').unwrap().0
    };
    ["CUDA_MAJOR_VERSION", "CUDA_MINOR_VERSION"].map(get_variable).join(".")
}

fn depend_on_cudarc(features: &[&str]) -> String {
    format!(r#"cudarc = {{ version = "0.19", default-features = false, features = {features:?} }}"#)
}

#[test]
fn a_toolkit_that_cudarc_does_not_know_is_ignored() {
    assert_eq!(check_cudarc("plain", "13.5", "", ""), "13.4");
    let like_candle = depend_on_cudarc(&["cuda-version-from-build-system", "dynamic-linking"]);
    assert_eq!(check_cudarc("linked", "13.5", "", &like_candle), "13.4");
}

#[test]
fn an_application_selects_the_version_of_cudarc_without_the_default_features() {
    let options = ", default-features = false";
    let explicit = depend_on_cudarc(&["cuda-12080", "dynamic-linking"]);
    assert_eq!(check_cudarc("explicit", "13.5", options, &explicit), "12.8");
    assert_eq!(check_cudarc("detected", "12.4", options, ""), "12.4");
}
