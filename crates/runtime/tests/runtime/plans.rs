use kerngrad_plan::{Binding, Expr, Fact, Kind, Plan, Role, Step};
use kerngrad_runtime::{Api, Arg, Error};

use crate::{assert_fails, download, kernels, line, on_every_device, upload};

/// Five are positive.
const X: [i32; 8] = [1, -2, 3, 0, 5, -6, 7, 8];

/// A split plan that gives each slice 5 × its start + `shift`, and then changes the tail.
fn every_step() -> Plan {
    Plan::from_json(include_str!("../../../plan/tests/data/every_step.json")).unwrap()
}

fn unsplit(mut plan: Plan) -> Plan {
    plan.steps.append(&mut plan.resume);
    plan
}

#[test]
fn every_step_does_what_it_says() {
    on_every_device(|device| {
        let (program, plan) = (kernels(device), unsplit(every_step()));
        let (x, d_x) = (upload(device, &X), upload(device, &[9; 8]));
        let run = |shift: i32, budget| {
            let args = [Arg::from(&x), shift.into(), (&d_x).into()];
            let run = program.run(&plan, &args, &line(8, 2), budget)?;
            Ok((run.peak_scratch(), download(&d_x)))
        };
        assert_eq!(run(-1, Some(8)), Ok((16, vec![-1, -1, 9, 9, 19, 19, 7, 8])));
        assert_eq!(run(0, Some(16)), Ok((24, vec![0, 0, 0, 0, 20, 20, 20, 0])));
        assert_eq!(run(-3, None), Ok((40, vec![-3, -3, -3, -3, -3, -3, 7, 8])));
        assert_eq!(run(1, None), Err(Error::Refused("shift is positive".into())));
        assert_fails(run(0, Some(0)), "has a stride of 0");
    });
}

#[test]
fn a_split_plan_keeps_its_state_and_resumes_again() {
    on_every_device(|device| {
        let (program, x) = (kernels(device), upload(device, &X));
        let args = [Arg::from(&x), 0.into()];
        let mut run = program.run(&every_step(), &args, &line(8, 2), Some(16)).unwrap();
        assert_eq!(run.peak_scratch(), 8);
        x.clear().unwrap();
        for _ in 0..2 {
            let d_x = upload(device, &[9; 8]);
            run.resume(&[(&d_x).into()]).unwrap();
            assert_eq!(download(&d_x), [0, 0, 0, 0, 20, 20, 20, 0]);
        }
        assert_eq!(run.peak_scratch(), 24);
        assert_fails(run.resume(&[(&x).into()]), "`x` and `d_x` are one buffer");
    });
}

#[test]
fn repeated_runs_reuse_their_scratch() {
    on_every_device(|device| {
        let (program, plan) = (kernels(device), unsplit(every_step()));
        let args = [Arg::Buffer(upload(device, &X)), 0.into(), Arg::Buffer(upload(device, &X))];
        for _ in 0..3 {
            let run = program.run(&plan, &args, &line(8, 2), Some(16)).unwrap();
            assert_eq!(device.idle_scratch(), 0);
            drop(run);
            assert_eq!(device.idle_scratch(), 24);
        }
        device.release_scratch();
        assert_eq!(device.idle_scratch(), 0);
    });
}

#[test]
fn idle_scratch_makes_room_for_a_large_request() {
    on_every_device(|device| {
        let (program, budget) = (kernels(device), device.info().default_memory_budget());
        for bytes in [100, budget] {
            let steps =
                vec![Step::Allocate { buffer: "tape".into(), bytes: Expr::from(bytes as i64) }];
            let plan = Plan { bindings: Vec::new(), steps, resume: Vec::new(), ..every_step() };
            program.run(&plan, &[], &line(1, 1), None).unwrap();
            assert_eq!(device.idle_scratch(), bytes);
        }
    });
}

#[test]
fn bindings_are_checked_before_anything_runs() {
    on_every_device(|device| {
        let (program, plan) = (kernels(device), unsplit(every_step()));
        let (x, short) = (upload(device, &X), upload(device, &[9; 7]));
        let run = |args: &[Arg]| program.run(&plan, args, &line(8, 2), None);
        assert_fails(run(&[(&x).into()]), "takes (x, shift, d_x), not 1");
        assert_fails(run(&[0.into(), 0.into(), (&x).into()]), "`x` must be a buffer");
        assert_fails(run(&[(&x).into(), 0.into(), (&short).into()]), "32 bytes, but has 28");
        assert_fails(run(&[(&x).into(), 0.into(), (&x).into()]), "`x` and `d_x` are one buffer");
        assert_eq!((download(&x), download(&short)), (X.into(), vec![9; 7]));
    });
}

#[test]
fn an_alias_must_be_the_same_buffer() {
    let binding = |name: &str, parameter, alias: Option<&str>| Binding {
        name: name.into(),
        role: Role::Argument,
        parameter,
        kind: Kind::Buffer,
        written: true,
        alias: alias.map(Into::into),
        bytes: None,
    };
    let bindings = vec![binding("a", 0, None), binding("b", 1, Some("a"))];
    let steps = vec![Step::Clear { buffer: "a".into(), start: 4.into() }];
    let plan = Plan { bindings, steps, resume: Vec::new(), ..every_step() };
    on_every_device(|device| {
        let (program, a, b) = (kernels(device), upload(device, &[1, 2]), upload(device, &[3, 4]));
        let run = |b| program.run(&plan, &[Arg::from(&a), Arg::from(b)], &line(1, 1), None);
        assert_fails(run(&b), "`a` and `b` must be one buffer");
        run(&a).unwrap();
        assert_eq!(download(&a), [1, 0]);
    });
}

#[test]
fn only_kernels_that_are_launched_are_built_and_those_foreseen_together() {
    let launch =
        |kernel: &str| Step::Launch { kernel: kernel.into(), arguments: vec![], grid: None };
    let choice = |fact: Fact, then: &str, otherwise: &str| Step::If {
        condition: fact.into(),
        then: vec![launch(then)],
        otherwise: vec![launch(otherwise)],
    };
    let mut plan = unsplit(every_step());
    plan.bindings.truncate(2);
    plan.steps = vec![
        launch("begin"),
        Step::Read { name: "word".into(), buffer: "x".into(), index: 0 },
        choice(Fact::Variable("word".into()), "some", "none"),
        Step::Let { name: "flag".into(), value: Fact::Signed("shift".into()).into() },
        choice(Fact::Variable("flag".into()), "fast", "slow"),
    ];
    on_every_device(|device| {
        let (sender, builds) = std::sync::mpsc::channel();
        let is_cuda = device.info().api == Api::Cuda;
        let prefix = if is_cuda { "extern \"C\" __global__" } else { "kernel" };
        let write = move |names: &[&str]| {
            sender.send(names.join(" ")).unwrap();
            Ok(names
                .iter()
                .map(|name| format!("{prefix} void {name}() {{}}\n"))
                .collect::<String>())
        };
        // SAFETY: the kernels do nothing.
        let program = unsafe { device.build_on_demand(write) };
        let run = |shift: i32| {
            let args = [Arg::Buffer(upload(device, &X)), shift.into()];
            program.run(&plan, &args, &line(1, 1), None).unwrap();
            Vec::from_iter(builds.try_iter())
        };
        assert_eq!(run(1), ["begin fast", "some"]);
        assert_eq!(run(0), ["slow"]);
        assert_eq!(run(1), [""; 0]);
    });
}
