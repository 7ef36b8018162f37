//! The command's output, run by `examples/run_plan.py`, which knows nothing of kerngrad.

use std::fs::File;
use std::process::Command;

use npyz::{AutoSerialize, Deserialize, NpyFile, WriteOptions, WriterBuilder};
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

struct Host {
    folder: TempDir,
    arrays: Vec<String>,
}

impl Host {
    fn new() -> Option<Self> {
        let probe = Command::new("python3").args(["-c", "import numpy, pyopencl"]).output();
        if !probe.is_ok_and(|output| output.status.success()) {
            kerngrad_testing::skip("python3 has no PyOpenCL, which `make test` installs");
            return None;
        }
        Some(Self { folder: TempDir::new().unwrap(), arrays: Vec::new() })
    }

    fn copy_in(&self, path: &str) {
        let name = path.rsplit('/').next().unwrap();
        std::fs::copy(format!("{ROOT}/{path}"), self.folder.path().join(name)).unwrap();
    }

    fn buffer<T: AutoSerialize + Copy>(&mut self, name: &str, values: &[T]) -> &mut Self {
        self.array(name, &[values.len() as u64], values)
    }

    fn value<T: AutoSerialize + Copy>(&mut self, name: &str, value: T) -> &mut Self {
        self.array(name, &[], &[value])
    }

    fn array<T: AutoSerialize + Copy>(
        &mut self,
        name: &str,
        shape: &[u64],
        data: &[T],
    ) -> &mut Self {
        let name = format!("{name}.npy");
        let file = File::create(self.folder.path().join(&name)).unwrap();
        let options = WriteOptions::new().default_dtype().shape(shape).writer(file);
        let mut writer = options.begin_nd().unwrap();
        writer.extend(data.iter().copied()).unwrap();
        writer.finish().unwrap();
        self.arrays.push(name);
        self
    }

    fn kerngrad(&self, arguments: &str) {
        self.succeed(Command::new(env!("CARGO_BIN_EXE_kerngrad")).args(arguments.split(' ')));
    }

    fn run(&self, arguments: &str) {
        let mut python = Command::new("python3");
        python.env("PYOPENCL_NO_CACHE", "1").arg(format!("{ROOT}/examples/run_plan.py"));
        self.succeed(python.args(arguments.split(' ')).args(&self.arrays).args(["--out", "out"]));
    }

    fn succeed(&self, command: &mut Command) {
        let output = command.current_dir(self.folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn result<T: Deserialize>(&self, name: &str) -> Vec<T> {
        let file = File::open(self.folder.path().join(format!("out/{name}.npy"))).unwrap();
        NpyFile::new(file).unwrap().into_vec().unwrap()
    }
}

#[test]
fn every_step_means_what_it_does_to_the_runtime() {
    let Some(mut host) = Host::new() else { return };
    host.copy_in("crates/plan/tests/data/every_step.cl");
    host.copy_in("crates/plan/tests/data/every_step.json");
    host.buffer("x", &[1, -2, 3, 0, 5, -6, 7, 8]).value("shift", -1).buffer("d_x", &[9; 8]);
    host.run("every_step.cl --plan every_step.json --global 8 --local 2 --memory-budget 8");
    assert_eq!(host.result::<i32>("d_x"), [-1, -1, 9, 9, 19, 19, 7, 8]);
}

fn pendulum(angle: f64, length: f64) -> f64 {
    let (mut theta, mut omega) = (angle, 0.0);
    for _ in 0..100 {
        omega -= 0.01 * 9.81 / length * theta.sin();
        theta += 0.01 * omega;
    }
    length * (1.0 - theta.cos())
}

#[test]
fn the_source_and_plan_of_diff_give_the_gradient() {
    let Some(mut host) = Host::new() else { return };
    host.copy_in("examples/pendulum.cl");
    host.kerngrad("diff pendulum.cl -o d_pendulum.cl");
    let angle: [f32; 32] = std::array::from_fn(|i| 0.1 + 0.05 * i as f32);
    let length: [f32; 32] = std::array::from_fn(|i| 2.0 - 0.03 * i as f32);
    host.buffer("angle", &angle).buffer("length", &length).buffer("height", &[0.0_f32; 32]);
    host.value("dt", 0.01_f32).value("steps", 100).buffer("d_height", &[1.0_f32; 32]);
    host.buffer("d_angle", &[f32::NAN; 32]).buffer("d_length", &[f32::NAN; 32]);
    host.run("d_pendulum.cl --plan d_pendulum.json --global 32 --local 8");

    for (name, da, dl) in [("d_angle", 1e-6, 0.0), ("d_length", 0.0, 1e-6)] {
        for (i, actual) in host.result::<f32>(name).into_iter().enumerate() {
            let (a, l) = (f64::from(angle[i]), f64::from(length[i]));
            let expected = (pendulum(a + da, l + dl) - pendulum(a - da, l - dl)) / 2e-6;
            assert!(
                (f64::from(actual) - expected).abs() < 1e-4,
                "{name}[{i}]: {actual} {expected}"
            );
        }
    }
}

#[test]
fn an_expanded_enzyme_call_is_a_kernel_like_any_other() {
    let Some(mut host) = Host::new() else { return };
    host.copy_in("examples/square_diff.cl");
    host.kerngrad("compile square_diff.cl -o expanded.cl");
    let x: [f32; 32] = std::array::from_fn(|i| i as f32);
    host.buffer("x", &x).buffer("dx", &[0.0_f32; 32]);
    host.buffer("y", &[0.0_f32; 32]).buffer("dy", &[1.0_f32; 32]);
    host.run("expanded.cl --kernel square_diff --global 32 --local 8");
    assert_eq!(host.result::<f32>("y"), x.map(|x| x * x));
    assert_eq!(host.result::<f32>("dx"), x.map(|x| 2.0 * x));
    assert_eq!(host.result::<f32>("dy"), [0.0; 32]);
}

#[test]
fn a_plan_with_parts_runs_children_and_unwinds_them() {
    let Some(mut host) = Host::new() else { return };
    let text = "kernel void k(global float* x, int n) {
        float first = x[0];
        if (n > 0) enqueue_kernel(get_default_queue(), 1, ndrange_1D(1), ^{
            x[1] *= first * x[1];
            k(x, n - 1);
        });
    }";
    std::fs::write(host.folder.path().join("k.cl"), text).unwrap();
    host.kerngrad("diff k.cl --std CL2.0 -o d_k.cl");
    host.buffer("x", &[2.0_f32, 3.0]).value("n", 2);
    host.buffer("seed_x", &[0.0_f32, 1.0]).buffer("d_x", &[f32::NAN; 2]);
    host.run("d_k.cl --plan d_k.json --global 1 --local 1");
    // x[1] ends as x[0]³ x[1]⁴.
    assert_eq!(host.result::<f32>("d_x"), [3.0 * 4.0 * 81.0, 8.0 * 4.0 * 27.0]);
}
