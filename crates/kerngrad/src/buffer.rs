//! Typed device memory.

use std::marker::PhantomData;

use kerngrad_runtime as runtime;

use crate::error::from_runtime;
use crate::{Element, Error, Result};

/// An array on the device of the [`Queue`](crate::Queue) that made it. Clones are the same memory.
/// A kernel sees an empty one as a null pointer.
///
/// ```
/// let queue = kerngrad::Queue::preferred()?;
/// let colours = queue.zeros::<[f32; 4]>(2)?;
/// colours.write(&[[1.0, 0.5, 0.0, 1.0], [0.0; 4]])?;
/// assert_eq!(colours.read()?[0][1], 0.5);
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Buffer<T> {
    pub(crate) memory: runtime::Buffer,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    pub(crate) fn new(memory: runtime::Buffer) -> Self {
        Self { memory, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        (self.memory.bytes() as usize).checked_div(size_of::<T>()).unwrap_or(0)
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the two have a byte in common, as clones and borrowed buffers may.
    pub fn overlaps<U>(&self, other: &Buffer<U>) -> bool {
        self.memory.overlaps(&other.memory)
    }

    /// Waits for the queue, and copies the contents to the host.
    pub fn read(&self) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); self.len()];
        self.memory.read(0, bytemuck::cast_slice_mut(&mut data)).map_err(from_runtime)?;
        Ok(data)
    }

    /// Replaces the contents with as many elements, after all earlier work on the queue.
    pub fn write(&self, data: &[T]) -> Result<()> {
        if data.len() != self.len() {
            let (given, len) = (data.len(), self.len());
            return Err(Error::usage(format!("{given} elements cannot fill a buffer of {len}")));
        }
        self.memory.write(bytemuck::cast_slice(data)).map_err(from_runtime)
    }
}
