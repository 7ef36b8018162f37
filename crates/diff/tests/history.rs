//! Which history each kind of loop gets. That the derivatives are right is tested on devices.

use kerngrad_diff::{Derivative, Mode, Request, Topic, default_of, default_wrt, differentiate};
use kerngrad_front::{Options, Source, read_opencl};

const HEAD: &str = "kernel void k(global const float* x, global const int* count, global float* y, \
                    int n) { int i = get_global_id(0), l = get_local_id(0); float v = x[i];\n";

fn derive(body: &str, mode: Mode) -> Derivative {
    let source = Source::from_text("k.cl", format!("{HEAD}{body}\ny[i] = v; }}"));
    let module = read_opencl(&source, &Options::default()).unwrap();
    let kernel = kerngrad_opt::flatten(&module, module.function("k").unwrap()).unwrap();
    let (wrt, of) = (default_wrt(&kernel), default_of(&kernel));
    differentiate(&kernel, &Request { mode, wrt, of, ..Request::default() }).unwrap()
}

fn notes(derivative: &Derivative, topic: Topic) -> Vec<&str> {
    let about = derivative.notes.iter().filter(|note| note.topic == topic);
    about.map(|note| note.text.as_str()).collect()
}

fn has_tape(derivative: &Derivative) -> bool {
    derivative.plan.to_json().contains("tape_")
}

fn counts_first(derivative: &Derivative) -> bool {
    derivative.kernels.iter().any(|kernel| kernel.name == "k_count")
}

#[test]
fn a_sum_needs_no_history() {
    let derivative = derive("for (int j = 0; j < n; j++) v += sin(x[j]) * x[i];", Mode::Reverse);
    assert!(!has_tape(&derivative));
    assert!(notes(&derivative, Topic::Kept).is_empty());
}

#[test]
fn a_short_loop_is_replayed_even_inside_a_long_one() {
    let body = "for (int j = 0; j < n; j++) { float p = x[j];
                  for (int m = 0; m < 5; m++) p = p * p + x[m];
                  v += p; }";
    let derivative = derive(body, Mode::Reverse);
    assert!(!has_tape(&derivative));
    assert_eq!(notes(&derivative, Topic::Kept), ["`p` is replayed into private memory"]);
}

#[test]
fn a_cheap_recurrence_is_checkpointed() {
    let derivative = derive("for (int j = 0; j < n; j++) v -= 0.1f * v * v;", Mode::Reverse);
    let says_so = |text: &&str| text.contains("checkpointed every 32 trips");
    assert!(notes(&derivative, Topic::Recomputed).iter().any(says_so));
    assert!(!counts_first(&derivative));
}

#[test]
fn the_cut_tapes_one_sum_in_place_of_its_three_terms() {
    let body = "float a = v, b = v, c = v;
                for (int j = 0; j < n; j++) { float s = a + b + c; a = b; b = c; c = s * s + x[i + j]; }
                v = c;";
    let derivative = derive(body, Mode::Reverse);
    assert_eq!(notes(&derivative, Topic::Taped).len(), 1);
    assert!(notes(&derivative, Topic::Taped)[0].contains("4 bytes"));
}

#[test]
fn only_a_bound_in_memory_takes_a_counting_launch() {
    let with =
        |end| derive(&format!("for (int j = 0; j < {end}; j++) v *= x[i + j];"), Mode::Reverse);
    assert!(has_tape(&with("n")) && !counts_first(&with("n")));
    assert!(counts_first(&with("count[i]")));
}

#[test]
fn a_tile_is_filled_again_unless_it_keeps_old_values() {
    let with = |store: &str, mode| {
        let body = format!(
            "local float tile[16]; float own = v;
             for (int base = 0; base < n; base += 16) {{
               {store} barrier(CLK_LOCAL_MEM_FENCE);
               for (int j = 0; j < 16; j++) v += sin(own * tile[j]);
               barrier(CLK_LOCAL_MEM_FENCE); }}"
        );
        derive(&body, mode)
    };
    for mode in [Mode::Reverse, Mode::Split] {
        let padded = with("if (base + l < n) tile[l] = x[base + l]; else tile[l] = 0;", mode);
        assert!(!has_tape(&padded));
        let stale = with("if (count[base + l]) tile[l] = x[base + l];", mode);
        assert_eq!(notes(&stale, Topic::Taped), ["`tile` is taped whole, in place of its reads"]);
    }
}

#[test]
fn a_kept_trip_count_outlives_a_recomputation_of_its_loop() {
    let body = "float sum = 0.0f;
                for (int j = 0; j < n; j++) {
                  sum += v * v;
                  if (count[j]) {
                    int m = 0;
                    do { y[i] *= y[i] + x[m]; v = sin(v); } while (++m < 4 && count[m + i]);
                  }
                  sum += v * v * x[i + j];
                }
                v = sum + y[i];";
    for kernel in derive(body, Mode::Reverse).kernels {
        assert_eq!(kerngrad_ir::verify(&kernel), Ok(()));
    }
}

#[test]
fn trips_that_the_host_cannot_compute_are_counted() {
    for (end, is_counted) in [("(int)(n * 0.3f)", true), ("(l ^ n)", true), ("n", false)] {
        let body = format!("for (int j = 0; j < {end}; j++) v -= 0.1f * v * v;");
        assert_eq!(counts_first(&derive(&body, Mode::Reverse)), is_counted, "{end}");
    }
}
