//! Device-side enqueue. The files `tests/kernels/opencl2/enqueue_*` test its derivatives.

use kerngrad::*;

use crate::common::kernel_2_0;
use crate::devices;

fn kernel(body: &str) -> Result<Kernel> {
    let text = format!(
        "#define SPAWN(range, ...) enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, range, __VA_ARGS__)
         #define ID get_global_id(0)
         kernel void k(global float* x, global float* y, int n, queue_t queue) {{\n{body}\n}}"
    );
    Source::opencl(text).standard(Standard::Cl20).build()?.kernel("k")
}

/// The line of a body's first.
const FIRST_LINE: u32 = 4;

struct Memory {
    x: Buffer<f32>,
    y: Buffer<f32>,
}

impl Memory {
    fn new() -> Self {
        let queue = devices::quickest();
        let x = queue.upload(&[1.0, 2.0, 3.0, 4.0]).unwrap();
        Self { x, y: queue.zeros(4).unwrap() }
    }

    fn arguments(&self, n: i32, room: i64) -> Arguments {
        Arguments::new().arg("x", &self.x).arg("y", &self.y).arg("n", n).arg("queue", room)
    }
}

/// Gives `y`.
fn launch(kernel: &Kernel, items: usize, n: i32, room: i64) -> Result<Vec<f32>> {
    let (memory, range) = (Memory::new(), Range::new([items]).local([1]));
    // SAFETY: every kernel here keeps to the first four elements.
    unsafe { kernel.launch(devices::quickest(), &range, &memory.arguments(n, room))? };
    memory.y.read()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, phrase: &str, line: Option<u32>) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == ErrorKind::Refused && error.message().contains(phrase), "{error}");
    assert_eq!(error.location().map(Location::line), line.map(|line| FIRST_LINE + line), "{error}");
}

#[test]
fn a_full_queue_gives_its_status_or_fails_the_launch() {
    let checked = "for (int i = 0; i < n; i++)
        if (SPAWN(ndrange_1D(1), ^{ y[i] = x[i]; }) == CLK_ENQUEUE_FAILURE) y[i] = -x[i] * x[i];";
    let checked = kernel(checked).unwrap();
    assert_eq!(launch(&checked, 1, 4, 3).unwrap(), [1.0, 2.0, 3.0, -16.0]);
    assert_eq!(launch(&checked, 1, 2, 0).unwrap(), [-1.0, -4.0, 0.0, 0.0]);

    let (memory, queue) = (Memory::new(), devices::quickest());
    let (seed, d_x) = (queue.upload(&[1.0_f32; 4]).unwrap(), queue.zeros::<f32>(4).unwrap());
    let arguments = memory.arguments(4, 3).seed("y", &seed).result("x", &d_x);
    let pull = |mode| {
        let derivative = checked.derivative(&Request::new(mode))?;
        // SAFETY: as for the primal.
        unsafe { derivative.launch(queue, &Range::single_task(), &arguments) }
    };
    assert_refused(pull(Mode::Reverse), "at line 5 found its queue full", None);
    pull(Mode::Split).unwrap();
    assert_eq!(d_x.read().unwrap(), [1.0, 1.0, 1.0, -8.0]);

    let unchecked = kernel("int i = ID; SPAWN(ndrange_1D(1), ^{ y[i] = x[i]; });").unwrap();
    assert_refused(launch(&unchecked, 4, 0, 3), "at line 4 found its queue full", None);
}

#[test]
fn a_grandchild_waits_for_the_event_of_another_work_item() {
    let body = "local clk_event_t handed[1];
        if (ID == 1) {
            clk_event_t done;
            SPAWN(ndrange_1D(1), 0, 0, &done, ^{ y[0] = x[1]; });
            SPAWN(ndrange_1D(1), 1, &done, &done, ^{ y[0] *= y[0]; });
            handed[0] = done;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        clk_event_t theirs = handed[0];
        if (ID == 0) SPAWN(ndrange_1D(1), ^{
            clk_event_t awaited = theirs;
            SPAWN(ndrange_1D(1), 1, &awaited, 0, ^{ y[1] = 3 * y[0]; });
        });";
    let (memory, range) = (Memory::new(), Range::new([2]).local([2]));
    // SAFETY: it keeps to the first two elements.
    unsafe { kernel(body).unwrap().launch(devices::quickest(), &range, &memory.arguments(0, 8)) }
        .unwrap();
    assert_eq!(memory.y.read().unwrap(), [4.0, 12.0, 0.0, 0.0]);
}

#[test]
fn children_nest_to_the_stated_depth() {
    let kernel =
        kernel("y[0] += x[1]; if (n > 0) SPAWN(ndrange_1D(1), ^{ k(x, y, n - 1, queue); });");
    let kernel = kernel.unwrap();
    assert_eq!(launch(&kernel, 1, 64, 1).unwrap()[0], 130.0);
    assert_refused(launch(&kernel, 1, 65, 1), "over 64 levels deep", None);
}

#[test]
fn a_last_group_is_short_unless_its_work_items_cooperate() {
    let sizes =
        "SPAWN(ndrange_1D(1, 3, n), ^{ y[ID] = 10 * get_local_size(0) + get_num_groups(0); });";
    assert_eq!(launch(&kernel(sizes).unwrap(), 1, 2, 1).unwrap(), [0.0, 22.0, 22.0, 12.0]);
    let sums =
        kernel("SPAWN(ndrange_1D(3, n), ^{ y[ID] = work_group_reduce_add(x[ID]); });").unwrap();
    assert_eq!(launch(&sums, 1, 3, 1).unwrap(), [6.0, 6.0, 6.0, 0.0]);
    assert_refused(launch(&sums, 1, 2, 1), "its local size must divide", None);

    let (range, arguments) = (Range::new([3]).local([2]), Memory::new().arguments(3, 3));
    // SAFETY: the launch is refused.
    let short_parent = unsafe { sums.launch(devices::quickest(), &range, &arguments) };
    assert_eq!(short_parent.unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn one_buffer_passed_twice_is_one_variable_and_results_are_added_to() {
    let kernel = kernel("float first = x[0]; SPAWN(ndrange_1D(n), ^{ y[ID] = first * x[ID]; });");
    let request = Request::new(Mode::Reverse).accumulate(true).keep_primal(true);
    let (Memory { x, .. }, queue) = (Memory::new(), devices::quickest());
    let [seed, d_x] = [1.0_f32, 100.0].map(|value| queue.upload(&[value; 4]).unwrap());
    let arguments = Memory { x: x.clone(), y: x.clone() }.arguments(3, 1);
    let arguments = arguments.seed("y", &seed).result("x", &d_x);
    x.write(&[2.0, 3.0, 4.0, 5.0]).unwrap();
    let derivative = kernel.unwrap().derivative(&request).unwrap();
    // SAFETY: the child keeps to three elements.
    unsafe { derivative.launch(queue, &Range::single_task(), &arguments).unwrap() };
    assert_eq!(x.read().unwrap(), [4.0, 6.0, 8.0, 5.0]);
    assert_eq!(d_x.read().unwrap(), [111.0, 102.0, 102.0, 101.0]);
}

#[test]
fn blocks_capture_images_and_may_stand_at_program_scope() {
    let text = "float (^const square)(float) = ^(float v) { return v * v; };
        void (^const idle)(void) = ^{};
        kernel void k(read_only image1d_t x, sampler_t how, global float* y) {
          enqueue_kernel(get_default_queue(), 1, ndrange_1D(1), idle);
          float gain = square(3);
          enqueue_kernel(get_default_queue(), 1, ndrange_1D(2),
                         ^{ y[get_global_id(0)] = gain * read_imagef(x, how, (int)get_global_id(0)).x; });
        }";
    let kernel = kernel_2_0(text);
    let queue = devices::quickest();
    let x = queue.upload_image([2], ImageFormat::RGBA_FLOAT, &[[1.0_f32; 4], [5.0; 4]]).unwrap();
    let [y, seed] = [0.0_f32, 2.0].map(|value| queue.upload(&[value; 2]).unwrap());
    let d_x = queue.zeros::<[f32; 4]>(2).unwrap();
    let arguments = Arguments::new().arg("x", &x).arg("how", Sampler::new(Addressing::Clamp));
    let arguments = arguments.arg("y", &y).seed("y", &seed).result("x", &d_x);
    let derivative = kernel.derivative(&Request::new(Mode::Split)).unwrap();
    // SAFETY: the child writes two elements.
    unsafe { derivative.launch(queue, &Range::single_task(), &arguments).unwrap() };
    assert_eq!(y.read().unwrap(), [9.0, 45.0]);
    assert_eq!(d_x.read().unwrap(), [[18.0, 0.0, 0.0, 0.0]; 2]);
}

#[test]
fn children_that_race_are_refused() {
    let updates = kernel("SPAWN(ndrange_1D(n), ^{ y[ID] += x[ID]; });").unwrap();
    assert_eq!(launch(&updates, 1, 4, 2).unwrap(), [1.0, 2.0, 3.0, 4.0]);
    assert_refused(launch(&updates, 2, 4, 2), "race on the store at line 4", None);

    let siblings = "SPAWN(ndrange_1D(n), ^{ x[ID] *= 2; });
                    SPAWN(ndrange_1D(n), ^{ y[ID] = x[ID]; });";
    let parent =
        "enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(n), ^{ y[ID] = x[0]; });
                  x[0] *= 2;";
    for (body, other, line) in
        [(siblings, "enqueued at line 4", 1), (parent, "parent at line 5", 0)]
    {
        let kernel = kernel(body).unwrap();
        assert_refused(launch(&kernel, 1, 4, 2), other, Some(line));
        assert_refused(kernel.derivative(&Request::new(Mode::Forward)), other, Some(line));
    }
}

#[test]
fn what_cannot_cross_between_launches_is_refused_at_its_line() {
    let refusals = [
        ("float a = x[0], *p = &a; SPAWN(ndrange_1D(1), ^{ y[0] = *p; });", "private or local"),
        ("int a = as_int(x[0]); SPAWN(ndrange_1D(1), ^{ y[0] = as_float(a); });", "as an integer"),
        (
            "clk_event_t e = create_user_event(); SPAWN(ndrange_1D(1), ^{ set_user_event_status(e, 0); });",
            "user event",
        ),
        (
            "local int count; count = 0; int at = atomic_inc(&count); SPAWN(ndrange_1D(1), ^{ y[at] = x[0]; });",
            "a second run would differ",
        ),
    ];
    for (body, phrase) in refusals {
        let derivative = kernel(body).and_then(|it| it.derivative(&Request::new(Mode::Reverse)));
        assert_refused(derivative, phrase, Some(0));
    }
    let kernel = kernel("SPAWN(ndrange_1D(n), ^{ y[ID] = x[ID] * x[0]; });").unwrap();
    assert_refused(kernel.derivative(&Request::new(Mode::Hvp)), "only plain forward", Some(0));
    assert_refused(kernel.error_analysis(&ErrorRequest::new()), "only plain forward", Some(0));
}
