//! What can be made deterministic, and what cannot.

use kerngrad::{Arguments, ErrorKind, Mode, Range};

use super::{GATHER, GROUP, request, source};
use crate::common::{assert_refused_here, kernel_2_0};
use crate::devices;

#[test]
fn what_depends_on_order_is_refused_at_its_line() {
    for (mode, statements) in [
        (Mode::Split, "\n int at = atomic_inc(bins); // here\n y[at] = x[i];"),
        (
            Mode::Forward,
            "count = 0; BARRIER;\n int at = atomic_inc(&count); // here\n y[i] = x[at];",
        ),
        (Mode::Forward, "\n atomic_xchg(&count, own); // here\n BARRIER; y[i] = x[count];"),
        (Mode::Reverse, "t[i] = x[i]; BARRIER;\n y[i] = t[bin]; // here"),
    ] {
        let kernel = kernel_2_0(&source("float", statements));
        kernel.derivative(&request(mode).deterministic(false)).unwrap();
        println!("{statements}");
        assert_refused_here(kernel.derivative(&request(mode)), "not deterministic");
    }
    let counted = "count = 0; BARRIER; atomic_add(&count, bin); BARRIER; y[i] = x[i] * count;";
    kernel_2_0(&source("float", counted)).derivative(&request(Mode::Reverse)).unwrap();
}

#[test]
fn all_pairs_in_a_tile_are_accepted() {
    let statements = "tile[own] = x[i]; BARRIER; real a = x[i], sum = 0;
                      if (bin < 5) for (int j = 0; j < 32; j++) sum += exp(sin(a * tile[j]));
                      y[i] = sum;";
    kernel_2_0(&source("float", statements)).derivative(&request(Mode::Reverse)).unwrap();
}

#[test]
fn timing_cannot_choose_the_passes() {
    let tuned = request(Mode::Reverse).autotune(true);
    let error = kernel_2_0(&source("float", GATHER)).derivative(&tuned).unwrap_err();
    assert!(error.kind() == ErrorKind::Usage && error.message().contains("autotuned"), "{error}");
}

#[test]
fn a_launch_that_the_proof_does_not_cover_is_refused() {
    let statements = "t[i] = x[i]; BARRIER;\n y[i] = t[get_group_id(0) * 32 + (uint)bin % 32];";
    let derivative =
        kernel_2_0(&source("float", statements)).derivative(&request(Mode::Reverse)).unwrap();
    let queue = devices::any();
    let [x, y, t, seed, result] = [(); 5].map(|()| queue.zeros::<f32>(2 * GROUP).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("t", &t).seed("y", &seed);
    let arguments =
        arguments.arg("bins", &queue.zeros::<i32>(2 * GROUP).unwrap()).result("x", &result);
    // SAFETY: the buffers have an element for each work-item of a row.
    let outcome =
        unsafe { derivative.launch(queue, &Range::new([GROUP, 2]).local([GROUP, 1]), &arguments) };
    let error = outcome.unwrap_err();
    assert!(error.message().contains("line 8: `t_shadow` is not deterministic"), "{error}");
}
