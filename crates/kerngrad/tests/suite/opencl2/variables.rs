//! Program-scope variables from one launch to the next.

use kerngrad::{Arguments, Bundle, Mode, Queue, Range, Request, Source};

use super::build;
use crate::common::assert_refused_here;
use crate::devices;
use crate::sandbox::Sandbox;

const FILTER: &str = "global float state[2] = {1, 2};
    kernel void feed(global const float* x, global float* y) {
        int i = get_global_id(0);
        y[i] = state[i] *= x[i];
    }
    kernel void tick() { static int count = 10; if (get_global_id(0) == 0) state[1] += count++; }
    kernel void tock() { static int count; if (get_global_id(0) == 0) count--; }";

fn launch(bundle: &Bundle, name: &str, queue: &Queue, arguments: &Arguments) {
    // SAFETY: each kernel here stays within two elements.
    unsafe { bundle.kernel(name).unwrap().launch(queue, &Range::new([2]), arguments).unwrap() };
}

#[test]
fn kernels_and_the_host_share_variables_between_launches() {
    let stored = build(FILTER).to_bytes();
    devices::on_each(|queue| {
        let bundle = Bundle::from_bytes(&stored).unwrap();
        let (x, y) = (queue.upload(&[3.0_f32, 5.0]).unwrap(), queue.zeros::<f32>(2).unwrap());
        let (feed, none) = (Arguments::new().arg("x", &x).arg("y", &y), Arguments::new());
        launch(&bundle, "feed", queue, &feed);
        launch(&bundle, "tick", queue, &none);
        launch(&bundle.clone(), "tick", queue, &none);
        let state = bundle.variable::<f32>(queue, "state").unwrap();
        assert_eq!(state.read().unwrap(), [3.0, 31.0]);
        assert_eq!(bundle.variable::<i32>(queue, "tick.count").unwrap().read().unwrap(), [12]);

        state.write(&[-1.0, 2.0]).unwrap();
        let sibling = queue.sibling().unwrap();
        launch(&bundle, "feed", &sibling, &feed);
        assert_eq!(
            bundle.variable::<f32>(&sibling, "state").unwrap().read().unwrap(),
            [-3.0, 10.0]
        );
        let fresh = Bundle::from_bytes(&stored).unwrap().variable::<f32>(queue, "state");
        assert_eq!(fresh.unwrap().read().unwrap(), [1.0, 2.0]);
    });
}

#[test]
fn a_variable_is_differentiated_only_where_it_is_named() {
    let (bundle, queue, range) = (build(FILTER), devices::quickest(), Range::new([2]));
    let kernel = bundle.kernel("feed").unwrap();
    let usual = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    assert!(usual.inputs().iter().chain(&usual.outputs()).map(|it| it.name()).eq(["x", "y"]));

    let state = bundle.variable::<f32>(queue, "state").unwrap();
    state.write(&[2.0, 7.0]).unwrap();
    let [x, y, d_x, d_y, seed, d_state] =
        [[3.0_f32, 5.0], [0.0; 2], [0.0; 2], [1.0; 2], [10.0; 2], [0.0; 2]]
            .map(|values| queue.upload(&values).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).seed("y", &d_y).seed("state", &seed);
    let arguments = arguments.result("x", &d_x).result("state", &d_state);
    let request = Request::new(Mode::Reverse).wrt(["x", "state"]).of(["y", "state"]);
    for (keeps_primal, due) in [(false, [2.0, 7.0]), (true, [6.0, 35.0])] {
        let derivative = kernel.derivative(&request.clone().keep_primal(keeps_primal)).unwrap();
        // SAFETY: each of two work-items touches its own element.
        unsafe { derivative.launch(queue, &range, &arguments).unwrap() };
        assert_eq!([d_x.read().unwrap(), d_state.read().unwrap()], [[22.0, 77.0], [33.0, 55.0]]);
        assert_eq!(state.read().unwrap(), due);
    }
}

#[test]
fn device_variables_persist_too() {
    let source = Source::cuda(
        "__device__ float gain = 2, table[2] = {3, 4}, total[2];
         __constant__ float bias;
         __global__ void add() { total[threadIdx.x] += gain * table[threadIdx.x] + bias; }
         __global__ void grow() { if (threadIdx.x == 0) gain *= 10; }",
    );
    let bundle = Bundle::from_bytes(&source.build().unwrap().to_bytes()).unwrap();
    devices::on_each(|queue| {
        let bias = Arguments::new().arg("bias", 0.5_f32);
        launch(&bundle, "add", queue, &bias);
        launch(&bundle, "grow", queue, &Arguments::new());
        launch(&bundle, "add", queue, &bias);
        assert_eq!(bundle.variable::<f32>(queue, "total").unwrap().read().unwrap(), [67.0, 89.0]);
        assert!(
            bundle.variable::<f32>(queue, "table").unwrap_err().to_string().contains("constant")
        );
    });
}

#[test]
fn a_variable_whose_name_starts_as_enzymes_markers_do_is_a_parameter() {
    let text = "__constant__ float enzyme_rate;
                __global__ void k(float* y) { *y = enzyme_rate; }";
    let kernel = Source::cuda(text).build().unwrap().kernel("k").unwrap();
    assert!(kernel.parameters().iter().map(|it| it.name()).eq(["y", "enzyme_rate"]));
}

#[test]
fn wrong_names_types_and_sizes_are_errors() {
    let (bundle, queue) = (build(FILTER), devices::quickest());
    for (name, words) in
        [("stat", "`state`"), ("count", "`tick.count`, `tock.count`"), ("state", "holds `float`")]
    {
        let error = bundle.variable::<i32>(queue, name).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let short = Arguments::new().arg("state", &queue.zeros::<f32>(1).unwrap());
    // SAFETY: nothing is launched.
    let outcome = unsafe { bundle.kernel("tick").unwrap().launch(queue, &Range::new([1]), &short) };
    assert!(outcome.unwrap_err().message().contains("has 8 bytes, and was given 4"));
}

#[test]
fn the_command_starts_from_initial_values_unless_given_others() {
    let sandbox = Sandbox::new();
    sandbox.write("filter.cl", FILTER);
    sandbox.save("x.npy", &[2], &[3.0_f32, 5.0]);
    let device = devices::quickest().device().selector();
    let run = format!(
        "run filter.cl --std CL2.0 --kernel feed --global 2 --arg x=x.npy --arg y=zeros:2 --device {device}"
    );
    assert!(sandbox.ok(&run).contains("state = [3, 10]"));
    assert!(sandbox.ok(&format!("{run} --arg state=x.npy")).contains("state = [9, 25]"));
}

#[test]
fn pointers_that_outlive_a_launch() {
    let bundle = build(
        "global float pool[2] = {1, 2};
         float* cursor;
         global float* first = pool;
         kernel void aim() { cursor = pool + 1; }
         kernel void follow(global float* x) {
             if (get_global_id(0) > 0) return;
             pool[1] += x[0];
             x[1] = *cursor; // here
         }
         kernel void advance() {
             first++; // here
         }",
    );
    let queue = devices::quickest();
    let x = queue.upload(&[5.0_f32, 0.0]).unwrap();
    launch(&bundle, "aim", queue, &Arguments::new());
    launch(&bundle, "follow", queue, &Arguments::new().arg("x", &x));
    assert_eq!(x.read().unwrap(), [5.0, 7.0]);
    let follow = bundle.kernel("follow").unwrap();
    assert_refused_here(follow.derivative(&Request::new(Mode::Reverse)), "cannot be traced");
    assert_refused_here(bundle.kernel("advance"), "starts with an address");
}
