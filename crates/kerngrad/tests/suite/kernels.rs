//! Every file in `tests/kernels`, on every device.

use std::path::Path;
use std::sync::Mutex;

use kerngrad::Queue;

use crate::case::{self, Case};
use crate::devices;
use crate::trial::faults_of;

#[test]
fn basic() {
    check_folder("basic");
}

#[test]
fn control() {
    check_folder("control");
}

#[test]
fn cooperative() {
    check_folder("cooperative");
}

#[test]
fn opencl2() {
    check_folder("opencl2");
}

#[test]
fn cuda() {
    check_folder("cuda");
}

#[test]
fn sycl() {
    check_folder("sycl");
}

fn check_folder(name: &str) {
    let entries = std::fs::read_dir(case::folder().join(name)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    assert!(!paths.is_empty());
    paths.sort();
    if let Ok(names) = std::env::var("KERNGRAD_TEST_KERNELS") {
        paths.retain(|path| names.split(',').any(|name| path.file_stem().unwrap() == name));
    }
    let faults = Mutex::new(Vec::new());
    let report = |queue: &Queue| {
        let (run, left): (Vec<_>, Vec<_>) = paths.iter().partition(|path| runs_on(path, queue));
        if !left.is_empty() {
            let (count, driver) = (left.len(), queue.device().platform().to_owned());
            crate::skip(format!(
                "{count} of the files in `{name}` on {driver}, unless KERNGRAD_TEST_DEVICES names it"
            ));
        }
        for case in run.into_iter().flat_map(|path| cases(path, queue)) {
            let title = format!("{name}/{}", case.path.file_name().unwrap().display());
            // This tells which file a complaint of Oclgrind's is about.
            eprintln!("{title}");
            let place = format!("{title} with N = {} on {}", case.scale, queue.device().platform());
            let found =
                faults_of(&case, queue).into_iter().map(|fault| format!("{place}, {fault}"));
            // At once, in case a later kernel takes the process down.
            faults.lock().unwrap().extend(found.inspect(|fault| eprintln!("{fault}")));
        }
    };
    let simulated =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| devices::on_each_and_cpu(report)));
    let faults = faults.into_inner().unwrap();
    assert!(faults.is_empty() && simulated.is_ok(), "{}", faults.join("\n"));
}

fn runs_on(path: &Path, queue: &Queue) -> bool {
    let device = queue.device();
    // What differs between languages is settled before a driver sees it, and CPU drivers build slowly.
    let is_slow = !device.is_gpu()
        && !devices::is_built_in(&device)
        && !devices::is_simulator(device.platform());
    let is_lowered = path.extension() != Some("cl".as_ref())
        || path.parent() == Some(&case::folder().join("opencl2"));
    let is_asked = !is_lowered
        || Case::read(path, 1).option("drivers").is_some()
        || std::env::var_os("KERNGRAD_TEST_DEVICES").is_some();
    is_asked || !is_slow
}

fn cases(path: &Path, queue: &Queue) -> Vec<Case> {
    let (small, device) = (Case::read(path, 1), queue.device());
    let is_forced = std::env::var_os("KERNGRAD_TEST_LARGE").is_some();
    let runs_large = device.is_gpu() || (is_forced && !devices::is_simulator(device.platform()));
    let large = small.option("large").filter(|_| runs_large);
    let large = large.map(|scale| Case::read(path, scale.parse().unwrap()));
    [small].into_iter().chain(large).collect()
}
