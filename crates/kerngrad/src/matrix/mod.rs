//! Whole matrices of derivatives, on the device.

mod items;
mod shape;
mod width;

use bytemuck::cast_slice;
pub use items::Items;
use kerngrad_runtime::{self as runtime, Arg};
pub(crate) use shape::Shape;

use crate::error::from_runtime;
use crate::{Buffer, Element, Error, ErrorKind, Queue, Result, Scalar};

/// The memory for a matrix of derivatives, such as a [Jacobian](crate::Mode::Jacobian), in
/// row-major order. Clones are the same memory.
///
/// Rows and columns are the floats of the arguments, flattened and joined in the order in which
/// they were named.
///
/// ```
/// use kerngrad::{Arguments, Mode, Queue, Range, Request, Source};
///
/// let source = Source::opencl(
///     "kernel void scale(global const float* x, float a, global float* y) {
///          size_t i = get_global_id(0);
///          y[i] = a * x[i];
///      }",
/// );
/// let request = Request::new(Mode::Jacobian).wrt(["x", "a"]);
/// let jacobian = source.build()?.kernel("scale")?.derivative(&request)?;
///
/// let (queue, range) = (Queue::preferred()?, Range::new([2]));
/// let (x, y) = (queue.upload(&[3.0_f32, 4.0])?, queue.zeros::<f32>(2)?);
/// let arguments = Arguments::new().arg("x", &x).arg("a", 2.0_f32).arg("y", &y);
/// let matrix = jacobian.matrix(&queue, &range, &arguments)?;
/// // SAFETY: each of the two work-items touches its own element of buffers of two.
/// unsafe { jacobian.launch_into(&matrix, &queue, &range, &arguments)? };
/// assert_eq!(matrix.shape(), [2, 3]);
/// assert_eq!(matrix.read()?, [2.0, 0.0, 3.0, 0.0, 2.0, 4.0]);
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Matrix {
    memory: runtime::Buffer,
    shape: Vec<usize>,
    scalar: Scalar,
}

impl Matrix {
    /// Zeros, unless they would take more than a quarter of the device's memory: the passes need
    /// some too, and on a CPU so do the host's copies.
    pub(crate) fn new(queue: &Queue, shape: &Shape) -> Result<Self> {
        let device = queue.0.info();
        let limit = device.max_allocation.min(device.global_memory / 4);
        let bytes = shape.bytes();
        if bytes > u128::from(limit) {
            let [bytes, limit] = [bytes, limit.into()].map(in_units);
            let message = format!(
                "a matrix of {shape} would take {bytes}, and this device has room for {limit}"
            );
            return Err(Error::new(ErrorKind::Refused, message).with_help(shape.alternative()));
        }
        let memory = queue.0.zeros(bytes as u64).map_err(from_runtime)?;
        Ok(Self { memory, shape: shape.extents(), scalar: shape.scalar })
    }

    /// `[rows, columns]`, or for blocks [per item](crate::Request::per_item)
    /// `[items, rows, columns]`. A diagonal has one extent.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The type of its entries: `double` if any argument along its sides has one, else `float`.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// Its memory, for other kernels or to read. `T` is made of its [scalar](Self::scalar), or is
    /// `u8`.
    pub fn buffer<T: Element>(&self) -> Result<Buffer<T>> {
        let is_whole = self.memory.bytes().is_multiple_of(size_of::<T>() as u64);
        if !is_whole || ![Some(self.scalar), Some(Scalar::U8)].contains(&T::SCALAR) {
            let (scalar, asked) = (self.scalar, std::any::type_name::<T>());
            return Err(Error::usage(format!(
                "this matrix of `{scalar}` is no array of `{asked}`"
            )));
        }
        Ok(Buffer::new(self.memory.clone()))
    }

    /// Waits for the queue, and copies the entries to the host.
    pub fn read(&self) -> Result<Vec<f64>> {
        match self.scalar {
            Scalar::F64 => self.buffer()?.read(),
            _ => Ok(self.buffer::<f32>()?.read()?.into_iter().map(f64::from).collect()),
        }
    }

    /// What a plan binds besides the kernel's parameters, for a launch that gives this shape.
    pub(crate) fn bind(&self, shape: &Shape) -> Result<Vec<Arg>> {
        if (&self.shape, self.scalar) != (&shape.extents(), shape.scalar) {
            let message = format!("these arguments give a matrix of {shape}, and not this one");
            return Err(Error::usage(message).with_help("make it with the same arguments"));
        }
        let items = shape.items.map(|items| Arg::Value(cast_slice(&[items]).into()));
        Ok(items.into_iter().chain([Arg::Buffer(self.memory.clone())]).collect())
    }
}

fn in_units(bytes: u128) -> String {
    const UNITS: [&str; 7] = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    let power = (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
    format!("{:.1} {}", bytes as f64 / 1024_f64.powi(power as i32), UNITS[power])
}
