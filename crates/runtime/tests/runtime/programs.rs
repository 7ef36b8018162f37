use std::time::{Duration, Instant};

use kerngrad_runtime::{Arg, Buffer, Device, Error, Geometry, compile_cuda};

use crate::{CUDA_KERNELS, assert_fails, download, kernels, line, on_every_device, upload};

fn add_args(y: &Buffer, local_bytes: u64, amount: i64) -> [Arg; 5] {
    [y.into(), y.into(), Arg::Local(local_bytes), 0_i64.into(), amount.into()]
}

#[test]
fn a_launch_takes_buffers_values_and_most_of_local_memory() {
    on_every_device(|device| {
        let (program, y) = (kernels(device), upload(device, &[1, 2, 3, 4]));
        program.launch("add", &add_args(&y, 8, 10), &line(4, 2)).unwrap();
        let most = device.info().local_memory - 1024;
        program.launch("add", &add_args(&y, most, 100), &line(2, 2)).unwrap();
        program.launch("add", &add_args(&y, 8, 1000), &line(0, 2)).unwrap();
        assert_eq!(download(&y), [111, 112, 13, 14]);
    });
}

#[test]
fn a_timed_job_is_done_within_the_call() {
    on_every_device(|device| {
        let (program, y) = (kernels(device), upload(device, &[0; 256]));
        let add = || program.launch("add", &add_args(&y, 256, 1), &line(256, 64));
        let start = Instant::now();
        let elapsed = device.time(|| add().and_then(|()| add())).unwrap();
        assert!(Duration::ZERO < elapsed && elapsed <= start.elapsed(), "{elapsed:?}");
        assert_fails(device.time(|| y.write(&[])), "cannot fill");
        assert_eq!(download(&y), [2; 256]);
    });
}

#[test]
fn threads_do_not_disturb_each_other() {
    let count = |device: &Device| {
        let (program, y) = (kernels(device), upload(device, &[0; 256]));
        for round in 1..=20 {
            program.launch("add", &add_args(&y, 8, 1), &line(256, 2)).unwrap();
            assert_eq!(download(&y), [round; 256]);
        }
    };
    on_every_device(|device| {
        let other = Device::open(Some(&device.info().selector())).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| count(&other));
            count(device);
        });
    });
}

#[test]
fn bad_launches_name_their_cause() {
    on_every_device(|device| {
        let (program, y) = (kernels(device), upload(device, &[0; 4]));
        let args = add_args(&y, 16, 1);
        assert_fails(program.launch("sub", &args, &line(4, 4)), "no kernel `sub`");
        assert_fails(program.launch("add", &args[..2], &line(4, 4)), "takes 5 arguments, but 2");
        assert_fails(program.launch("add", &args, &line(1 << 20, 1 << 20)), "smaller local size");
        assert_fails(program.launch("add", &add_args(&y, 1 << 40, 1), &line(4, 4)), "local memory");
        let short = [&args[..4], &[1_i32.into()]].concat();
        assert_fails(program.launch("add", &short, &line(4, 4)), "argument 4 of `add`");
        assert_eq!(download(&y), [0; 4]);
    });
}

#[test]
fn a_build_error_holds_the_log() {
    on_every_device(|device| {
        assert_fails(crate::build(device, "int f() { return absent; }"), "absent")
    });
}

#[test]
fn geometries_are_checked_or_completed() {
    assert_fails(Geometry::new(&[10], &[4]), "multiple of the local size");
    assert_fails(Geometry::new(&[8, 8], &[4]), "as many dimensions");
    assert_fails(Geometry::new(&[8], &[0]), "empty");
    assert_fails(Geometry::new(&[1; 4], &[1; 4]), "one to three");
    assert_fails(Geometry::new(&[1 << 40; 2], &[1; 2]), "too many");
    on_every_device(|device| {
        let local = |global| Geometry::with_default_groups(global, device.info()).unwrap().local();
        assert_eq!(local(&[1000]), [250, 1, 1]);
        assert_eq!(local(&[257]), [1, 1, 1]);
        assert_eq!(local(&[24, 36, 5]), [24, 9, 1]);
    });
}

#[test]
fn nvrtc_gives_a_cubin_ptx_or_its_log() {
    let cubin = match compile_cuda(CUDA_KERNELS, (9, 0), &[]) {
        Err(Error::Unavailable(why)) => return kerngrad_testing::skip(why),
        cubin => cubin.unwrap(),
    };
    assert!(cubin.starts_with(b"\x7fELF"));
    let ptx = String::from_utf8(compile_cuda(CUDA_KERNELS, (99, 0), &[]).unwrap()).unwrap();
    assert!(ptx.contains(".entry add") && ptx.ends_with('\0'));
    assert_fails(compile_cuda("__device__ int f() { return absent; }", (9, 0), &[]), "absent");
    assert_fails(compile_cuda("", (9, 0), &["--absent"]), "--absent");
}

#[test]
fn a_timed_job_may_time_its_own_parts() {
    on_every_device(|device| {
        let y = upload(device, &[1, 2]);
        device.time(|| device.time(|| y.clear()).map(drop)).unwrap();
        assert_eq!(download(&y), [0, 0]);
    });
}
