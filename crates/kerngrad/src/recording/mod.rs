//! Several launches, copies and fills, differentiated as one function.
//!
//! A [`script`] lists the steps and what each does to which object. For one [`goal`], [`activity`]
//! finds the steps that need a derivative, [`sweeps`] generates those, [`liveness`] finds the
//! contents that they read, and [`budget`] and [`schedule`] decide which are kept and which are
//! computed again. All that is host work, done once. A [`run`] then only queues commands, on the
//! memory of [`primal`] and [`shadows`].

mod activity;
mod bind;
mod budget;
mod derivative;
mod goal;
mod helpers;
mod liveness;
mod overwritten;
mod preview;
mod primal;
mod record;
mod run;
mod schedule;
mod script;
mod shadows;
mod strategy;
mod sweeps;

use std::fmt;
use std::sync::Arc;

pub use derivative::{RecordingDerivative, RecordingTape};
pub(crate) use overwritten::Summaries;
use script::Script;

use crate::{Argument, Arguments, Buffer, Element, Kernel, Queue, Range, Request, Result};

/// A list of launches, copies and fills that is one function of its named
/// [parameters](Self::parameter). Adding to it runs nothing. Clones are cheap.
///
/// ```
/// use kerngrad::{Arguments, Mode, Queue, Range, Recording, Request, Source};
///
/// let text = "kernel void grow(global float* x, float rate) { x[0] *= rate; }";
/// let (grow, queue) = (Source::opencl(text).build()?.kernel("grow")?, Queue::preferred()?);
///
/// let mut recording = Recording::new(&queue);
/// let x = recording.parameter("x", &queue.upload(&[1.0_f32])?)?;
/// let rate = recording.parameter("rate", 2.0_f32)?;
/// let arguments = Arguments::new().arg("x", &x).arg("rate", &rate);
/// for _ in 0..3 {
///     recording.launch(&grow, &Range::single_task(), &arguments)?;
/// }
/// let gradient = recording.derivative(&Request::new(Mode::Reverse).wrt(["rate"]).of(["x"]))?;
///
/// let (d_x, d_rate) = (queue.upload(&[1.0_f32])?, queue.zeros::<f32>(1)?);
/// // SAFETY: each launch has one work-item, which touches one element.
/// unsafe { gradient.launch(&queue, &Arguments::new().seed("x", &d_x).result("rate", &d_rate))? };
/// assert_eq!(d_rate.read()?, [12.0]);
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone)]
pub struct Recording {
    queue: Queue,
    script: Arc<Script>,
}

impl Recording {
    /// An empty one, which will run on this queue or on any that shares its buffers.
    pub fn new(queue: &Queue) -> Self {
        Self { queue: queue.clone(), script: Arc::default() }
    }

    /// Names a buffer, an image, or a by-value argument that holds floats. A [`Request`] can then
    /// name it in `wrt` and `of`, and a run can give another in its place.
    ///
    /// A buffer is known wherever it is passed. A value is known only as the argument that is
    /// returned here: its derivative is the sum over all the launches that are given that.
    pub fn parameter(&mut self, name: &str, argument: impl Into<Argument>) -> Result<Argument> {
        Arc::make_mut(&mut self.script).add_parameter(name, argument.into())
    }

    /// Adds a launch, and checks its arguments.
    pub fn launch(&mut self, kernel: &Kernel, range: &Range, arguments: &Arguments) -> Result<()> {
        let (kernel, range, arguments) = kernel.complete(&self.queue, range, arguments)?;
        let geometry = kernel.geometry(&self.queue, &range)?;
        Arc::make_mut(&mut self.script).add_launch(&kernel, geometry, &arguments)
    }

    /// Adds a copy between two buffers of one length.
    pub fn copy<T: Element>(&mut self, from: &Buffer<T>, to: &Buffer<T>) -> Result<()> {
        Arc::make_mut(&mut self.script).add_copy(from, to)
    }

    /// Adds setting every element of a buffer to a constant.
    pub fn fill<T: Element>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()> {
        Arc::make_mut(&mut self.script).add_fill(buffer, value)
    }

    /// Queues all the steps. `arguments` may give others in place of named parameters.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`], with each of the launches.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernels unchecked")]
    pub unsafe fn run(&self, queue: &Queue, arguments: &Arguments) -> Result<()> {
        let homes = bind::homes(&self.script, &self.script.signature(), arguments)?;
        let primal = primal::Primal::new(queue, homes, true);
        self.script.steps.iter().try_for_each(|step| primal.perform(&self.script, step))
    }

    /// Generates the derivative of the steps so far, in forward, reverse or split mode.
    ///
    /// It is a function from the initial contents of `wrt` to the final contents of `of`. These are
    /// by default the named float buffers that some step reads, and that some step writes.
    pub fn derivative(&self, request: &Request) -> Result<RecordingDerivative> {
        RecordingDerivative::new(&self.script, request, &self.queue)
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.script.named.iter().map(|named| &named.name));
        write!(f, "Recording({} steps of {names:?})", self.script.steps.len())
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/recordings.md")]
struct Manual;
