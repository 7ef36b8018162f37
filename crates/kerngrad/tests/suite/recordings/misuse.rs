//! Wrong calls, and recordings that have no derivative.

use kerngrad::*;

use super::{arguments, kernels};
use crate::devices;

const SOURCE: &str = "
#define i get_global_id(0)
kernel void scale(global const float* x, global float* y, float by, int n) { y[i] = by * n * x[i] * x[i]; }
kernel void words(global const uint* x, global uint* y) { y[i] = x[i]; }
kernel void pack(global const float* x, global uint* y) { y[i] = as_uint(x[i]); }
kernel void unpack(global const uint* x, global float* y) { y[i] = as_float(x[i]); }
kernel void cell(global const float* x, global uint* y) { y[i] = x[i]; }
kernel void offset(global const uint* cells, global const float* x, global float* y) { y[i] = x[i] * cells[i]; }
kernel void wide(global const double* x, global float* y) { y[i] = x[i / 2]; }";

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(words), "{error:?}");
}

#[test]
fn floats_that_travel_as_another_type_are_refused_and_true_integers_are_not() {
    let [words, pack, unpack, cell, offset, wide] =
        kernels(SOURCE, ["words", "pack", "unpack", "cell", "offset", "wide"]);
    let (queue, range) = (devices::quickest(), Range::new([2]));
    let [x, y, seed, result] = [0; 4].map(|_| queue.upload(&[2.5_f32, 3.5]).unwrap());
    let (bits, raw) = (queue.zeros::<u32>(2).unwrap(), Argument::untyped_buffer::<f32>);
    let gradient = |launches: &[(&Kernel, Arguments)]| {
        let mut recording = Recording::new(queue);
        recording.parameter("x", &x)?;
        recording.parameter("y", &y)?;
        recording.copy(&x, &queue.zeros(2)?)?;
        recording.fill(&y, 0.0)?;
        for (kernel, arguments) in launches {
            recording.launch(kernel, &range, arguments)?;
        }
        recording.derivative(&Request::new(Mode::Reverse).wrt(["x"]).of(["y"]))
    };
    for launches in [
        vec![(&words, arguments![raw(&x), raw(&y)])],
        vec![(&pack, arguments![&x, &bits]), (&unpack, arguments![&bits, &y])],
        vec![(&wide, arguments![raw(&x), &y])],
    ] {
        assert_says(gradient(&launches), ErrorKind::Refused, "floats of another type");
    }

    let binned = [(&cell, arguments![&x, &bits]), (&offset, arguments![&bits, &x, &y])];
    let given = Arguments::new().seed("y", &seed).result("x", &result);
    // SAFETY: two work-items touch two elements.
    unsafe { gradient(&binned).unwrap().launch(queue, &given) }.unwrap();
    assert_eq!(result.read().unwrap(), [2.0 * 2.5, 3.0 * 3.5]);
}

#[test]
fn wrong_calls_say_what_is_wrong() {
    let ([scale], queue, range) =
        (kernels(SOURCE, ["scale"]), devices::quickest(), Range::new([2]));
    let [x, y, seed, result] = [0; 4].map(|_| queue.zeros::<f32>(2).unwrap());
    let long = queue.zeros::<f32>(3).unwrap();
    let mut recording = Recording::new(queue);
    let [by, _, count] =
        [("by", Argument::from(1.0_f32)), ("idle", 1.0_f32.into()), ("n", 2.into())]
            .map(|(name, value)| recording.parameter(name, value).unwrap());
    let usage = ErrorKind::Usage;
    assert_says(recording.derivative(&Request::new(Mode::Reverse)), usage, "no named");
    recording.parameter("x", &x).unwrap();
    recording.parameter("y", &y).unwrap();
    assert_says(recording.parameter("x", &long), usage, "cannot name another");
    assert_says(recording.parameter("again", &x), usage, "are one buffer");
    assert_says(recording.copy(&x, &long), usage, "cannot fill");
    assert_says(recording.launch(&scale, &range, &arguments![&x, &y]), usage, "is missing");
    assert_says(
        recording.launch(&scale, &range, &arguments![&x, &y, &by, count]),
        usage,
        "not as floats",
    );
    recording.launch(&scale, &range, &arguments![&x, &y, &by, 2]).unwrap();
    // SAFETY: `y` outlives what is borrowed from it.
    let part = unsafe { queue.borrow::<f32>(y.handle(), 1) }.unwrap();
    assert_says(recording.fill(&part, 1.0), usage, "in part");

    let reverse = || Request::new(Mode::Reverse);
    for (request, words) in [
        (Request::new(Mode::Hessian), "does not offer"),
        (reverse().width(2), "does not offer"),
        (reverse().deterministic(true), "does not offer"),
        (reverse().wrt(["idle"]), "passed to no launch"),
        (reverse().wrt(["z"]), "no parameter `z`"),
        (reverse().of(["by"]), "cannot be in `of`"),
        (reverse().memory_budget(1), "needs at least"),
    ] {
        assert_says(recording.derivative(&request), usage, words);
    }

    let gradient = recording.derivative(&reverse()).unwrap();
    let given = || Arguments::new().seed("y", &seed).result("x", &result);
    for (given, words) in [
        (Arguments::new().seed("y", &seed), "is missing"),
        (given().seed("y", &long), "must have 8 bytes"),
        (given().seed("x", &seed), "takes no seed"),
        (given().result("x", &seed), "overlaps"),
        (given().result("x", &x), "overlaps"),
        (given().seed("y", &y), "overlaps"),
        (given().arg("idle", 2.0_f32), "passed to no launch"),
        (given().arg("x", &long), "must have the size"),
        (given().arg("x", &y), "overlaps"),
        (given().arg("by", 1.0_f64), "was given"),
    ] {
        // SAFETY: nothing is launched.
        assert_says(unsafe { gradient.launch(queue, &given) }, usage, words);
    }
    // SAFETY: as above.
    assert_says(unsafe { gradient.record(queue, &given()) }, usage, "split mode");
}
