//! Derivatives of existing GPU kernels.
//!
//! Build a [`Bundle`] from [`Source`], take a [`Kernel`], ask it for a [`Derivative`], and launch
//! either on a [`Queue`]. Building needs clang 16 or newer. Without a driver, kernels run on the CPU.
//!
//! ```
//! use kerngrad::{Arguments, Mode, Queue, Range, Request, Source};
//!
//! let source = Source::opencl(
//!     "kernel void square(global const float* x, global float* y) {
//!          size_t i = get_global_id(0);
//!          y[i] = x[i] * x[i];
//!      }",
//! );
//! let gradient = source.build()?.kernel("square")?.derivative(&Request::new(Mode::Reverse))?;
//!
//! let queue = Queue::preferred()?;
//! let (x, y) = (queue.upload(&[1.0_f32, 2.0, 3.0])?, queue.zeros::<f32>(3)?);
//! let (d_x, d_y) = (queue.zeros::<f32>(3)?, queue.upload(&[1.0_f32; 3])?);
//! let arguments = Arguments::new().arg("x", &x).arg("y", &y).seed("y", &d_y).result("x", &d_x);
//! // SAFETY: each of the three work-items touches its own element of buffers of three.
//! unsafe { gradient.launch(&queue, &Range::new([3]), &arguments)? };
//! assert_eq!(d_x.read()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), kerngrad::Error>(())
//! ```

#![warn(missing_docs, missing_debug_implementations)]

// The command is written against the public library, by its name.
extern crate self as kerngrad;

mod aliasing;
mod arguments;
mod buffer;
mod build_options;
mod bundle;
mod cache;
mod callable;
mod children;
#[doc(hidden)]
pub mod command;
mod complete;
mod derivative;
mod element;
mod engine;
mod error;
mod event;
mod files;
mod foreign;
mod higher;
mod image;
mod indirect;
mod kernel;
mod language;
mod launch;
mod matrix;
mod note;
mod numerical;
mod parameter;
mod pipe;
mod programs;
mod queue;
mod range;
mod recording;
mod replica;
mod request;
mod rounding;
mod source;
mod stored;
mod target;
mod tuning;
mod variables;
mod variants;

pub use arguments::{Argument, Arguments};
pub use buffer::Buffer;
pub use bundle::Bundle;
pub use derivative::{Derivative, Tape};
pub use element::{Element, Layout, Scalar};
pub use engine::Engine;
pub use error::{Error, ErrorKind, Location, Result};
pub use event::Event;
pub use foreign::{Allocator, Handle};
pub use image::{Addressing, ChannelOrder, ChannelType, Image, ImageFormat};
pub use image::{ImageParameter, Sampler};
pub use kernel::Kernel;
pub use language::{Language, Standard};
pub use matrix::{Items, Matrix};
pub use note::{Note, Topic};
pub use numerical::{Differences, Numbers, NumericalRequest, Slope, SlopeKind};
pub use parameter::{Key, Parameter, ParameterKind};
pub use pipe::Pipe;
pub use queue::{Device, Queue};
pub use range::Range;
pub use recording::{Recording, RecordingDerivative, RecordingTape};
pub use request::{Mode, Request};
pub use rounding::{ErrorAnalysis, ErrorReport, ErrorRequest, LineError, OutputError};
pub use rounding::{Operation, Roundoff, VariableError};
pub use source::Source;
pub use target::Target;
pub use tuning::Tuning;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/opencl2.md")]
#[doc = include_str!("../../../docs/pipes-and-enqueue.md")]
struct OpenCl2Manual;
