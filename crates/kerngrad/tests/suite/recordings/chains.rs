//! Random chains of launches, copies and fills, in every mode and under every option.

use std::sync::LazyLock;

use fastrand::Rng;
use kerngrad::*;

use super::{arguments, assert_close, kernels, within_least};
use crate::common::dot;
use crate::devices;
use crate::meter::Meter;

const LEN: usize = 32;
const BUFFERS: usize = 4;
const VALUES: usize = 2;

/// All take `(a, b, out, s, t)`. Only those in [`IN_PLACE`] may write what they read.
const SOURCE: &str = "
#define K(name) kernel void name(global const double* a, global const double* b, \
                                 global double* out, double s, double t)
#define i get_global_id(0)
K(mixed) { out[i] = sin(s * a[i]) + t * b[i]; }
K(update) { out[i] = 0.5 * out[i] + sin(out[i] * a[i] + s); }
K(added) { out[i] += s * a[i] * cos(b[i]); }
K(inner) { if (i > 0 && i < 31) out[i] = sin(a[i - 1] - b[i] * a[i + 1]) * t; }
K(linear) { if (i > 0 && i < 31) out[i] += 0.25 * (a[i - 1] + a[i + 1]); }
K(point) { out[5] = s * sin(out[6] + a[2]); }";
const IN_PLACE: [usize; 4] = [0, 1, 2, 5];

static KERNELS: LazyLock<[Kernel; 6]> =
    LazyLock::new(|| kernels(SOURCE, ["mixed", "update", "added", "inner", "linear", "point"]));

#[derive(Clone, Copy, Debug)]
enum Step {
    Launch { kernel: usize, buffers: [usize; 3], values: [usize; 2] },
    Copy(usize, usize),
    Fill(usize, f64),
}

/// The buffers, and then the values as vectors of one.
type State = Vec<Vec<f64>>;

fn random_state(random: &mut Rng) -> State {
    let lens = [LEN; BUFFERS].into_iter().chain([1; VALUES]);
    lens.map(|len| (0..len).map(|_| 2.0 * random.f64() - 1.0).collect()).collect()
}

/// A few steps, some of them repeated with the buffers rotated.
fn random_steps(random: &mut Rng) -> Vec<Step> {
    let step = |random: &mut Rng| {
        let (kernel, mut buffers) = (random.usize(..6), [0; 3].map(|_| random.usize(..BUFFERS)));
        while !IN_PLACE.contains(&kernel) && buffers[..2].contains(&buffers[2]) {
            buffers[2] = random.usize(..BUFFERS);
        }
        match random.u8(..10) {
            0 | 1 => Step::Copy(buffers[0], buffers[1]),
            2 => Step::Fill(buffers[0], f64::from(random.u8(..2)) / 2.0),
            _ => Step::Launch { kernel, buffers, values: [0; 2].map(|_| random.usize(..VALUES)) },
        }
    };
    let body = Vec::from_iter((0..random.usize(1..4)).map(|_| step(random)));
    let (mut steps, stride) = (vec![step(random)], random.usize(..2));
    for trip in 0..random.usize(1..12) {
        let turned = |buffer: usize| (buffer + trip * stride) % BUFFERS;
        steps.extend(body.iter().map(|&step| match step {
            Step::Launch { kernel, buffers, values } => {
                Step::Launch { kernel, buffers: buffers.map(turned), values }
            }
            Step::Copy(from, to) => Step::Copy(turned(from), turned(to)),
            fill => fill,
        }));
    }
    steps.push(step(random));
    steps
}

fn launch_of(step: Step, all: &[Argument]) -> (&'static Kernel, Range, Arguments) {
    let Step::Launch { kernel, buffers, values } = step else { unreachable!() };
    let chosen = buffers.into_iter().chain(values.map(|value| BUFFERS + value));
    let given =
        chosen.enumerate().fold(Arguments::new(), |given, (at, it)| given.arg(at, &all[it]));
    let range = if kernel == 5 { Range::single_task() } else { Range::new([LEN]) };
    (&KERNELS[kernel], range, given)
}

fn upload(queue: &Queue, state: &[Vec<f64>]) -> Vec<Buffer<f64>> {
    state.iter().map(|it| queue.upload(it).unwrap()).collect()
}

fn read(buffers: &[Buffer<f64>]) -> State {
    buffers.iter().map(|it| it.read().unwrap()).collect()
}

fn as_arguments(buffers: &[Buffer<f64>], state: &State) -> Vec<Argument> {
    let values = state[BUFFERS..].iter().map(|value| value[0].into());
    buffers[..BUFFERS].iter().map(Argument::from).chain(values).collect()
}

fn evaluate(queue: &Queue, steps: &[Step], state: &State) -> State {
    let buffers = upload(queue, state);
    for &step in steps {
        match step {
            Step::Copy(from, to) => buffers[to].write(&buffers[from].read().unwrap()).unwrap(),
            Step::Fill(buffer, value) => buffers[buffer].write(&[value; LEN]).unwrap(),
            Step::Launch { .. } => {
                let (kernel, range, given) = launch_of(step, &as_arguments(&buffers, state));
                // SAFETY: the kernels stay within 32 elements, and `IN_PLACE` rules out races.
                unsafe { kernel.launch(queue, &range, &given) }.unwrap();
            }
        }
    }
    read(&buffers)
}

/// The derivative of every buffer along the `tangent` of one input.
fn difference(
    queue: &Queue,
    steps: &[Step],
    state: &State,
    input: usize,
    tangent: &[f64],
) -> State {
    const STEP: f64 = 1e-6;
    let [above, below] = [STEP, -STEP].map(|step| {
        let mut state = state.clone();
        state[input].iter_mut().zip(tangent).for_each(|(x, along)| *x += step * along);
        evaluate(queue, steps, &state)
    });
    let slopes = |(a, b): (&Vec<f64>, &Vec<f64>)| {
        a.iter().zip(b).map(|(a, b)| (a - b) / (2.0 * STEP)).collect()
    };
    above.iter().zip(&below).map(slopes).collect()
}

/// It is recorded on zeros, so each run must give its own arguments.
fn record(queue: &Queue, steps: &[Step]) -> Recording {
    let zeros = vec![vec![0.0; LEN]; BUFFERS + VALUES];
    let (mut recording, buffers) = (Recording::new(queue), upload(queue, &zeros));
    let all = as_arguments(&buffers, &zeros).into_iter().enumerate();
    let all =
        Vec::from_iter(all.map(|(at, it)| recording.parameter(&format!("p{at}"), it).unwrap()));
    // A value that no launch takes cannot be named, so one takes both and touches nothing.
    let (kernel, _, given) =
        launch_of(Step::Launch { kernel: 0, buffers: [0, 1, 2], values: [0, 1] }, &all);
    let spare = queue.zeros::<f64>(LEN).unwrap();
    recording.launch(kernel, &Range::new([LEN]), &given.arg(2, &spare)).unwrap();
    recording.copy(&buffers[2], &spare).unwrap();
    recording.copy(&buffers[3], &spare).unwrap();
    for &step in steps {
        match step {
            Step::Copy(from, to) => recording.copy(&buffers[from], &buffers[to]),
            Step::Fill(buffer, value) => recording.fill(&buffers[buffer], value),
            Step::Launch { .. } => {
                let (kernel, range, given) = launch_of(step, &all);
                recording.launch(kernel, &range, &given)
            }
        }
        .unwrap();
    }
    recording
}

fn check(queue: &Queue, seed: u64) {
    let random = &mut Rng::with_seed(seed);
    let (steps, [state, directions, before]) =
        (random_steps(random), [0; 3].map(|_| random_state(random)));
    let mut subset = |len: usize| {
        let certain = random.usize(..len);
        Vec::from_iter((0..len).filter(|&it| it == certain || random.bool()))
    };
    let (wrt, of) = (subset(BUFFERS + VALUES), subset(BUFFERS));
    println!("seed {seed}: {of:?} by {wrt:?} through {steps:?}");
    let (recording, (meter, metered)) = (record(queue, &steps), Meter::on(queue));
    let finals = evaluate(queue, &steps, &state);
    let columns = Vec::from_iter(
        wrt.iter().map(|&it| difference(queue, &steps, &state, it, &directions[it])),
    );

    for (mode, is_tight) in [Mode::Forward, Mode::Reverse, Mode::Split]
        .into_iter()
        .flat_map(|mode| [(mode, false), (mode, true)])
    {
        let (keeps, adds) = (random.bool() || mode == Mode::Split, random.bool());
        println!("{mode:?}, tight: {is_tight}, keeps: {keeps}, adds: {adds}");
        let request =
            Request::new(mode).wrt(wrt.clone()).of(of.clone()).keep_primal(keeps).accumulate(adds);
        let (derivative, budget) = match is_tight && mode != Mode::Forward {
            true => {
                let budget = within_least(&recording, &request).1 + random.u64(..4) * 300;
                (recording.derivative(&request.memory_budget(budget)).unwrap(), budget)
            }
            false => (recording.derivative(&request).unwrap(), u64::MAX),
        };
        let [buffers, seeds, results] = [&state, &directions, &before].map(|it| upload(queue, it));
        let mut given = Arguments::new();
        for (at, argument) in as_arguments(&buffers, &state).into_iter().enumerate() {
            given = given.arg(at, argument);
        }
        for at in derivative.seeds().iter().map(Parameter::position) {
            given = given.seed(at, &as_arguments(&seeds, &directions)[at]);
        }
        for at in derivative.results().iter().map(Parameter::position) {
            given = given.result(at, &results[at]);
        }
        // SAFETY: as in `evaluate`.
        unsafe {
            if mode == Mode::Split {
                let mut tape = derivative.record(&metered, &given).unwrap();
                tape.reverse(&given).unwrap();
                results.iter().zip(&before).for_each(|(it, before)| it.write(before).unwrap());
                tape.reverse(&given).unwrap();
            } else {
                derivative.launch(&metered, &given).unwrap();
            }
        }
        let peak = meter.take_peak() as u64;
        assert!(peak <= budget, "{peak} bytes in a budget of {budget}");
        assert_eq!(read(&seeds), directions);
        let due = if keeps { &finals } else { &state };
        for (found, due) in read(&buffers).concat().into_iter().zip(due.concat()) {
            assert_close(found, due, if keeps { 1e-10 } else { 0.0 });
        }

        let found = |at: usize| {
            let pairs = results[at].read().unwrap().into_iter().zip(&before[at]);
            Vec::from_iter(
                pairs.map(|(result, before)| if adds { result - before } else { result }),
            )
        };
        if mode == Mode::Forward {
            for &output in &of {
                for (at, tangent) in found(output).into_iter().enumerate() {
                    assert_close(tangent, columns.iter().map(|it| it[output][at]).sum(), 1e-6);
                }
            }
        } else {
            for (&input, column) in wrt.iter().zip(&columns) {
                let due = of.iter().map(|&output| dot(&directions[output], &column[output])).sum();
                assert_close(dot(&found(input), &directions[input]), due, 1e-6);
            }
        }
    }
}

/// `KERNGRAD_TEST_CHAINS=FIRST..END` tries other seeds.
#[test]
fn random_chains_match_finite_differences() {
    let seeds = std::env::var("KERNGRAD_TEST_CHAINS").unwrap_or("22..30".into());
    let (first, end) = seeds.split_once("..").unwrap();
    (first.parse().unwrap()..end.parse().unwrap())
        .for_each(|seed| check(devices::quickest(), seed));
}

#[test]
fn a_step_that_needs_less_than_its_loop_leaves_other_cotangents_alone() {
    let source = "
      kernel void pair(global const float* a, global const float* b, global float* y, global float* z) {
        y[0] = 2 * a[0];
        z[0] = 3 * b[0];
      }
      kernel void join(global const float* y, global float* z) { z[0] = y[0]; }";
    let ([pair, join], queue) = (kernels(source, ["pair", "join"]), devices::quickest());
    let [x, w, a, b, y, z, seed, d_x, d_w] = [0; 9].map(|_| queue.upload(&[1.0_f32]).unwrap());
    let (mut recording, one) = (Recording::new(queue), Range::single_task());
    for (name, buffer) in [("x", &x), ("w", &w), ("y", &y), ("z", &z)] {
        recording.parameter(name, buffer).unwrap();
    }
    // What this makes of `w` is overwritten, but `w` is an output itself.
    recording.launch(&pair, &one, &arguments![&x, &w, &y, &z]).unwrap();
    recording.launch(&join, &one, &arguments![&y, &z]).unwrap();
    for _ in 0..2 {
        recording.launch(&pair, &one, &arguments![&y, &z, &a, &b]).unwrap();
        recording.launch(&pair, &one, &arguments![&a, &b, &y, &z]).unwrap();
    }
    let request = Request::new(Mode::Reverse).wrt(["x", "w"]).of(["w", "y", "z"]);
    let seeds = ["w", "y", "z"].into_iter().fold(Arguments::new(), |all, it| all.seed(it, &seed));
    let given = seeds.result("x", &d_x).result("w", &d_w);
    // SAFETY: one work-item touches one element of each buffer.
    unsafe { recording.derivative(&request).unwrap().launch(queue, &given) }.unwrap();
    assert_eq!([d_x, d_w].map(|it| it.read().unwrap()[0]), [2.0 * (16.0 + 81.0), 1.0]);
}
