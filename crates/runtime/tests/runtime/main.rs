//! Runs on every driver that is installed.

#![expect(unsafe_code, reason = "tests launch kernels that are written to stay in bounds")]

mod buffers;
mod plans;
mod programs;

use kerngrad_runtime::{Api, Buffer, Device, Error, Geometry, Program, devices};

const OPENCL_KERNELS: &str = include_str!("../../../plan/tests/data/every_step.cl");
const CUDA_KERNELS: &str = include_str!("../../../plan/tests/data/every_step.cu");

fn on_every_device(test: impl Fn(&Device)) {
    // These tests bring their own source, which the `cpu` device does not take.
    let devices = Vec::from_iter(devices().into_iter().filter(|info| info.api != Api::Cpu));
    assert!(!devices.is_empty(), "the tests need a driver; `make test` installs some");
    for info in devices {
        println!("on {info}");
        test(&Device::open(Some(&info.selector())).unwrap());
    }
}

fn kernels(device: &Device) -> Program {
    let is_cuda = device.info().api == Api::Cuda;
    build(device, if is_cuda { CUDA_KERNELS } else { OPENCL_KERNELS }).unwrap()
}

fn build(device: &Device, source: &str) -> Result<Program, Error> {
    // SAFETY: the tests' kernels are written to stay in bounds.
    unsafe { device.build(&source.to_owned().into(), &[]) }
}

fn upload(device: &Device, values: &[i32]) -> Buffer {
    device.upload(&values.iter().flat_map(|value| value.to_ne_bytes()).collect::<Vec<_>>()).unwrap()
}

fn download(buffer: &Buffer) -> Vec<i32> {
    buffer.to_vec().unwrap().as_chunks().0.iter().copied().map(i32::from_ne_bytes).collect()
}

fn line(global: u64, local: u64) -> Geometry {
    Geometry::new(&[global], &[local]).unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, Error>, words: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(words), "`{words}` is not in: {message}");
}

#[test]
fn selectors_that_match_nothing_say_what_there_is() {
    assert_fails(Device::open(Some("metal")), "use `cuda` or `cpu` or `opencl` or `sycl`");
    assert_fails(Device::open(Some("opencl:no such device")), "opencl:0 ");
    assert!(matches!(Device::open(Some("cuda:99")), Err(Error::Unavailable(_))));
}

#[test]
fn the_default_device_is_of_the_best_class() {
    let best = devices().iter().map(|info| info.class).min();
    assert_eq!(Some(Device::open(None).unwrap().info().class), best);
}
