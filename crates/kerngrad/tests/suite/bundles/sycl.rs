//! SYCL out, through the compiler that `make test-sycl` installs. It is slow, so each folder of test
//! kernels is one program.

use kerngrad_back as back;
use kerngrad_diff as diff;
use kerngrad_front as front;
use kerngrad_ir::Function;
use kerngrad_plan::{Plan, Role};
use kerngrad_runtime::{Arg, Device, Geometry, Program};

use crate::case::{self, Case, Value};
use crate::common::{compare, widened};
use crate::oracle::Truth;
use crate::sandbox::{LAUNCH, Sandbox};

#[test]
fn what_sycl_cannot_spell_is_refused_at_its_line() {
    let sandbox = Sandbox::new();
    assert!(sandbox.ok("diff scale.cl --emit sycl").contains("inline sycl::event scale_reverse("));
    sandbox.write("k.cl", "kernel void k() {\n  printf(\"hello\");\n}");
    sandbox.fails("compile k.cl --emit sycl", 1, &["k.cl:2", "printf"]);
    let mut command = sandbox.command(&format!("run {LAUNCH} --device sycl"));
    let ran = crate::sandbox::Ran::of(command.env("KERNGRAD_SYCL", "./missing"));
    ran.assert_failed(1, &["`./missing` was not found"]);
}

#[test]
#[ignore = "needs a SYCL compiler: run `make test-sycl`"]
fn the_command_checks_a_derivative_on_the_device() {
    let report = Sandbox::new().ok(&format!("check {LAUNCH} --wrt x,a --device sycl"));
    assert!(report.ends_with("verdict: pass\n"), "{report}");
}

#[test]
#[ignore = "needs a SYCL compiler: run `make test-sycl`"]
fn every_test_kernel_has_the_oracles_outputs_and_gradient() {
    let device = Device::open(Some("sycl")).unwrap();
    let target =
        back::Target { max_group_size: Some(device.info().max_group_size), ..back::Target::SYCL };
    let mut wrong = Vec::new();
    for folder in case::PLAIN_FOLDERS {
        let entries = case::folder().join(folder).read_dir().unwrap();
        let cases = Vec::from_iter(entries.map(|entry| Case::read(&entry.unwrap().path(), 1)));
        let (kernels, plans): (Vec<_>, Vec<_>) = cases.iter().map(split_derivative).unzip();
        let source = back::emit(&kernels.concat(), &target).unwrap();
        // SAFETY: the tests' kernels are written to stay in bounds.
        let program = unsafe { device.build(&source.into(), &[]) }.unwrap();
        for (case, plan) in cases.iter().zip(plans) {
            eprintln!("{}", case.path.display());
            wrong.extend((!is_right(case, &program, &plan)).then(|| case.path.clone()));
        }
    }
    assert_eq!(wrong, [] as [std::path::PathBuf; 0]);
}

fn split_derivative(case: &Case) -> (Vec<Function>, Plan) {
    let standard = case.option("std").map(|_| front::Standard::Cl20);
    let options = front::Options { standard, ..Default::default() };
    let module =
        front::read_opencl(&front::Source::from_file(&case.path).unwrap(), &options).unwrap();
    let mut kernel = kerngrad_opt::flatten(&module, module.function("k").unwrap()).unwrap();
    kernel.name = case.path.file_stem().unwrap().to_string_lossy().into();
    let local = case.sizes("group");
    let request = diff::Request {
        mode: diff::Mode::Split,
        wrt: case.positions("wrt"),
        of: case.positions("of"),
        keep_primal: true,
        group_size: Some(std::array::from_fn(|axis| local.get(axis).map_or(1, |&it| it as u32))),
        ..Default::default()
    };
    let derivative = diff::differentiate(&kernel, &request).unwrap();
    (derivative.kernels, derivative.plan)
}

fn is_right(case: &Case, program: &Program, plan: &Plan) -> bool {
    let upload = |bytes: &[u8]| Arg::Buffer(program.device().upload(bytes).unwrap());
    let floats = |values: &[f64]| {
        upload(bytemuck::cast_slice(&Vec::from_iter(values.iter().map(|&value| value as f32))))
    };
    let args = Vec::from_iter(case.args.iter().map(|(_, value)| match value {
        Value::Floats(values) => floats(values),
        Value::Integers(values) => upload(bytemuck::cast_slice(values)),
        &Value::Float(value) => (value as f32).into(),
        &Value::Integer(value) => value.into(),
        &Value::Local(count) => Arg::Local(4 * count as u64),
    }));
    let truth = Truth::of(case);
    let seeds = case.split("of", &truth.cotangent).into_iter().map(|(_, it)| floats(it.floats()));
    let results = plan.bindings.iter().filter(|binding| binding.role == Role::Result);
    let results = Vec::from_iter(results.map(|it| floats(case.args[it.parameter].1.floats())));
    let [global, local] = ["grid", "group"]
        .map(|name| Vec::from_iter(case.sizes(name).into_iter().map(|size| size as u64)));
    let mut run =
        program.run(plan, &args, &Geometry::new(&global, &local).unwrap(), case.budget()).unwrap();
    run.resume(&Vec::from_iter(seeds.chain(results.clone()))).unwrap();

    let outputs = Vec::from_iter(case.positions("of").into_iter().map(|at| args[at].clone()));
    let tolerance = case.tolerance();
    agree(&outputs, &Vec::from_iter(truth.outputs.iter().copied().enumerate()), tolerance)
        && agree(&results, &truth.pulled, tolerance)
}

fn agree(buffers: &[Arg], due: &[(usize, f64)], tolerance: f64) -> bool {
    let bytes = buffers.iter().flat_map(|arg| arg.as_buffer().unwrap().to_vec().unwrap());
    let floats = Vec::from_iter(
        Vec::from_iter(bytes).as_chunks().0.iter().map(|&it| f32::from_ne_bytes(it)),
    );
    compare(&widened(&floats), due.iter().copied(), tolerance).is_ok()
}
