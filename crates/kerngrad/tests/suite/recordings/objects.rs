//! What passes between launches besides buffers of floats, and what launches do besides computing.

use kerngrad::*;

use super::{arguments, assert_close, kernels, within_least};
use crate::common::dot;
use crate::devices;

const LEN: usize = 10;
const TRIPS: usize = 8;
const RATE: f32 = 0.3;

fn widened(buffer: &Buffer<f32>) -> Vec<f64> {
    buffer.read().unwrap().into_iter().map(f64::from).collect()
}

/// Holds `TRIPS` of the steps that `add` records against as many of `trip` on the host, in forward
/// mode and in split mode with the least memory. `trip` has a state of its own besides `x`.
fn check(
    queue: &Queue,
    add: impl Fn(&mut Recording, &Argument, &Argument) -> Result<()>,
    trip: impl Fn(&mut [f64], &mut [f64], f64),
) {
    let wave = |by: f32| Vec::from_iter((0..LEN).map(|at| (by * at as f32).cos()));
    let [x, seed, d_x] = [0.7, 1.9, 0.0].map(|by| queue.upload(&wave(by)).unwrap());
    let (start, weights, d_rate) = (widened(&x), widened(&seed), queue.zeros::<f32>(1).unwrap());
    let finals = |along_x: f64, along_rate: f64| {
        let mut x = Vec::from_iter(start.iter().zip(&weights).map(|(x, by)| x + along_x * by));
        let mut state = [0.0; LEN];
        (0..TRIPS).for_each(|_| trip(&mut x, &mut state, f64::from(RATE) + along_rate));
        x
    };
    let [by_x, by_rate] = [[1e-6, 0.0], [0.0, 1e-6]].map(|[x, rate]| {
        (dot(&finals(x, rate), &weights) - dot(&finals(-x, -rate), &weights)) / 2e-6
    });
    assert!(by_x.abs() > 0.05 && by_rate.abs() > 0.05, "{by_x} and {by_rate} would hide a zero");

    let mut recording = Recording::new(queue);
    let named =
        [recording.parameter("x", &x), recording.parameter("rate", RATE)].map(Result::unwrap);
    (0..TRIPS).for_each(|_| add(&mut recording, &named[0], &named[1]).unwrap());
    let request = |mode| Request::new(mode).wrt(["x", "rate"]).of(["x"]);

    let given = Arguments::new().seed("x", &seed).result("x", &d_x);
    let tangent = recording.derivative(&request(Mode::Forward)).unwrap();
    // SAFETY: in every kernel here, a work-item keeps to its own element.
    unsafe { tangent.launch(queue, &given.clone().seed("rate", 1.0_f32)) }.unwrap();
    assert_close(dot(&widened(&d_x), &weights), by_x + by_rate, 1e-3);

    let (gradient, _) = within_least(&recording, &request(Mode::Split));
    // SAFETY: as above.
    unsafe { gradient.launch(queue, &given.result("rate", &d_rate)) }.unwrap();
    assert_close(dot(&widened(&d_x), &weights), by_x, 1e-3);
    assert_close(widened(&d_rate)[0], by_rate, 1e-3);
    for (found, due) in widened(&x).into_iter().zip(finals(0.0, 0.0)) {
        assert_close(found, due, 1e-4);
    }
}

#[test]
fn an_image_carries_derivatives_to_its_texels_and_coordinates() {
    let source = "
      kernel void paint(global const float* x, write_only image2d_t picture) {
        int i = get_global_id(0);
        write_imagef(picture, (int2)(i, 0), (float4)(0, x[i] + 0.2f * sin(x[i]), 0, 0));
      }
      kernel void slide(read_only image2d_t picture, sampler_t how, global float* x, float by) {
        int i = get_global_id(0);
        x[i] = read_imagef(picture, how, (float2)(i + 0.5f + by, 0.5f)).y;
      }";
    let ([paint, slide], range) = (kernels(source, ["paint", "slide"]), Range::new([LEN]));
    let (queue, how) = (devices::quickest(), Sampler::new(Addressing::ClampToEdge).linear(true));
    let picture = queue.blank_image([LEN, 1], ImageFormat::RGBA_FLOAT).unwrap();
    let add = |recording: &mut Recording, x: &Argument, by: &Argument| {
        recording.launch(&paint, &range, &arguments![x, &picture])?;
        recording.launch(&slide, &range, &arguments![&picture, how, x, by])
    };
    check(queue, add, |x, texels, by| {
        texels.iter_mut().zip(&*x).for_each(|(texel, x)| *texel = x + 0.2 * x.sin());
        for i in 0..LEN {
            x[i] = (1.0 - by) * texels[i] + by * texels[(i + 1).min(LEN - 1)];
        }
    });
}

#[test]
fn variables_carry_derivatives_and_replays_leave_them_alone() {
    let source = "
      global float speed[10];
      global int ticks;
      kernel void push(global const float* x, float rate) {
        speed[get_global_id(0)] -= rate * sin(x[get_global_id(0)]);
      }
      kernel void tick() { ticks++; }
      kernel void move(global float* x) { x[get_global_id(0)] += speed[get_global_id(0)] / ticks; }";
    let bundle = Source::opencl(source).standard(Standard::Cl20).build().unwrap();
    let [push, tick, step] = ["push", "tick", "move"].map(|name| bundle.kernel(name).unwrap());
    // The last group is not a whole one.
    let (queue, range) = (devices::quickest(), Range::new([LEN]).local([4]));
    let add = |recording: &mut Recording, x: &Argument, rate: &Argument| {
        recording.launch(&push, &range, &arguments![x, rate])?;
        recording.launch(&tick, &Range::single_task(), &Arguments::new())?;
        recording.launch(&step, &range, &arguments![x])
    };
    let trips = std::cell::Cell::new(0);
    check(queue, add, |x, speed, rate| {
        let ticks = trips.replace(trips.get() + 1) % TRIPS + 1;
        for (x, speed) in x.iter_mut().zip(speed) {
            *speed -= rate * x.sin();
            *x += *speed / ticks as f64;
        }
    });
    assert_eq!(bundle.variable::<i32>(queue, "ticks").unwrap().read().unwrap(), [TRIPS as i32]);
}

#[test]
fn a_pipe_carries_each_derivative_back_to_its_producer() {
    let source = "
      typedef struct { int owner; float value; } Packet;
      kernel void produce(global const float* x, write_only pipe Packet out, float rate) {
        Packet packet = { get_global_id(0), x[get_global_id(0)] };
        packet.value += rate * cos(packet.value);
        write_pipe(out, &packet);
      }
      kernel void consume(read_only pipe Packet in, global float* x) {
        Packet packet;
        if (read_pipe(in, &packet) == 0) x[(packet.owner + 1) % 10] = packet.value + 0.1f * sin(packet.value);
      }";
    let ([produce, consume], range) =
        (kernels(source, ["produce", "consume"]), Range::new([LEN]).local([2]));
    devices::on_each(|queue| {
        let pipe = queue.pipe(produce.parameter("out").unwrap(), LEN).unwrap();
        let add = |recording: &mut Recording, x: &Argument, rate: &Argument| {
            recording.launch(&produce, &range, &arguments![x, &pipe, rate])?;
            recording.launch(&consume, &range, &arguments![&pipe, x])
        };
        check(queue, add, |x, _, rate| {
            x.rotate_right(1);
            for x in x {
                *x += rate * x.cos();
                *x += 0.1 * x.sin();
            }
        });
        assert_eq!(pipe.count().unwrap(), 0);
    });
}

#[test]
fn a_launch_may_enqueue_children() {
    let source = "
      kernel void parent(global float* x, float rate) {
        float gain = 1 + rate * rate;
        enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(10), ^{
          x[get_global_id(0)] = gain * sin(x[get_global_id(0)]);
        });
      }";
    let [parent] = kernels(source, ["parent"]);
    let add = |recording: &mut Recording, x: &Argument, rate: &Argument| {
        recording.launch(&parent, &Range::single_task(), &arguments![x, rate])
    };
    check(devices::quickest(), add, |x, _, rate| {
        x.iter_mut().for_each(|x| *x = (1.0 + rate * rate) * x.sin());
    });
}

#[test]
fn halves_and_structs_have_their_shadows_added_where_copies_meet() {
    let source = "
      typedef struct { int tag; float weight; } Item;
      kernel void blend(global const half* a, global const half* b, global const Item* c,
                      global const Item* d, global float* y) {
        int i = get_global_id(0);
        y[i] = vload_half(i, a) * vload_half(i, b) + c[i].weight * d[i].weight * d[i].tag;
      }";
    let ([blend], queue) = (kernels(source, ["blend"]), devices::quickest());
    let [a, b] = [0; 2].map(|_| queue.upload(&[1.5, 2.0].map(half::f16::from_f32)).unwrap());
    let items = [[2, 3.0_f32.to_bits()], [5, 0.5_f32.to_bits()]];
    let [c, d, d_c] = [0; 3].map(|_| queue.upload(&items).unwrap());
    let [y, d_y, d_a] = [0; 3].map(|_| queue.upload(&[1.0_f32, 10.0]).unwrap());

    let mut recording = Recording::new(queue);
    for (name, argument) in [("a", Argument::from(&a)), ("c", (&c).into()), ("y", (&y).into())] {
        recording.parameter(name, argument).unwrap();
    }
    recording.copy(&a, &b).unwrap();
    recording.copy(&c, &d).unwrap();
    recording.launch(&blend, &Range::new([2]), &arguments![&a, &b, &c, &d, &y]).unwrap();
    let gradient = recording.derivative(&Request::new(Mode::Reverse)).unwrap();
    let given = Arguments::new().seed("y", &d_y).result("a", &d_a).result("c", &d_c);
    // SAFETY: two work-items touch two elements.
    unsafe { gradient.launch(queue, &given) }.unwrap();
    assert_eq!(d_a.read().unwrap(), [3.0, 40.0]);
    let weights = d_c.read().unwrap().into_iter().map(|[_, weight]| f32::from_bits(weight));
    assert_eq!(Vec::from_iter(weights), [12.0, 50.0]);
}

/// It runs again in a process whose output is read.
#[test]
fn each_step_prints_once_if_the_primal_is_kept() {
    const IS_CHILD: &str = "KERNGRAD_TEST_CHILD";
    if std::env::var_os(IS_CHILD).is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args([std::thread::current().name().unwrap(), "--exact"]).env(IS_CHILD, "1");
        let output = String::from_utf8(child.output().unwrap().stdout).unwrap();
        let counts = [" 1 passed", "<0>", "<3>", "<5>"].map(|text| output.matches(text).count());
        assert_eq!(counts, [1; 4], "{output}");
        return;
    }
    let source =
        r#"kernel void k(global float* x, int time) { x[0] = sin(x[0]); printf("<%d>\n", time); }"#;
    let ([kernel], queue) = (kernels(source, ["k"]), devices::quickest());
    let [x, seed, result] = [0; 3].map(|_| queue.upload(&[1.0_f32]).unwrap());
    let mut recording = Recording::new(queue);
    recording.parameter("x", &x).unwrap();
    for time in 0..6 {
        recording.launch(&kernel, &Range::single_task(), &arguments![&x, time]).unwrap();
    }
    let given = Arguments::new().seed("x", &seed).result("x", &result);
    for (mode, keeps) in [(Mode::Forward, false), (Mode::Reverse, false), (Mode::Reverse, true)] {
        let (derivative, _) = within_least(&recording, &Request::new(mode).keep_primal(keeps));
        assert!(mode == Mode::Forward || derivative.replays() > 0);
        // SAFETY: one work-item touches one element.
        unsafe { derivative.launch(queue, &given) }.unwrap();
    }
    queue.finish().unwrap();
}
