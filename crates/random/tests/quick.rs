use std::process::Command;

fn check(seeds: &str, device: &str) {
    if let Err(error) = kerngrad::Queue::open(device) {
        return kerngrad_testing::skip(error);
    }
    let out = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), device.replace(':', "-"));
    let output = Command::new(env!("CARGO_BIN_EXE_kerngrad-random"))
        .args([seeds, "--device", device, "--shrink-seconds", "0", "--out", &out])
        .output()
        .unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}

#[test]
fn random_kernels_pass_on_oclgrind() {
    check("0..16", "opencl:oclgrind");
}

#[test]
fn random_kernels_pass_on_the_preferred_device() {
    check("24..27", "opencl");
}
