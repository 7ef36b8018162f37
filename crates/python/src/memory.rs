//! Untyped memory on a device, and the host's arrays.

#![expect(unsafe_code, reason = "arrays arrive as addresses")]

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use kerngrad::{Handle, Matrix, Queue};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::error::{Error, Result};

/// A byte of any type. A recording would take `u8` to mean integers.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Byte(u8);

// SAFETY: it is a `u8`.
unsafe impl bytemuck::Zeroable for Byte {}
// SAFETY: it is a `u8`.
unsafe impl bytemuck::Pod for Byte {}
impl kerngrad::Element for Byte {}

pub type Buffer = kerngrad::Buffer<Byte>;

pub fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

/// The memory of a host array, which stays where it is for as long as this lives.
pub struct Pinned<'py>(Box<ffi::Py_buffer>, PhantomData<Python<'py>>);

impl<'py> Pinned<'py> {
    /// The array must be one piece of so many bytes. PyO3's own view refuses one without axes.
    pub fn new(array: &Bound<'py, PyAny>, name: &str, bytes: usize) -> PyResult<Self> {
        let mut view = Box::new(ffi::Py_buffer::new());
        // SAFETY: the object is alive, and the view keeps its address until it is released.
        if unsafe { ffi::PyObject_GetBuffer(array.as_ptr(), &mut *view, ffi::PyBUF_SIMPLE) } != 0 {
            return Err(PyErr::fetch(array.py()));
        }
        let pinned = Self(view, PhantomData);
        match pinned.0.len.unsigned_abs() {
            given if given == bytes => Ok(pinned),
            given => Err(wrong_size(name, given, bytes).into()),
        }
    }

    pub fn start(&self) -> *mut Byte {
        NonNull::new(self.0.buf.cast()).unwrap_or(NonNull::dangling()).as_ptr()
    }
}

impl Drop for Pinned<'_> {
    fn drop(&mut self) {
        // SAFETY: the view was filled, and `'py` shows that the thread is attached.
        unsafe { ffi::PyBuffer_Release(&mut *self.0) }
    }
}

pub fn wrong_size(name: &str, given: usize, due: usize) -> Error {
    Error::usage(format!("{name} has {given} bytes"), format!("pass one of {due}"))
}

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Memory {
    pub buffer: Buffer,
    _owner: Option<Matrix>,
}

impl Memory {
    pub fn new(buffer: Buffer) -> Self {
        Self { buffer, _owner: None }
    }

    pub fn of_matrix(queue: &Queue, matrix: Matrix) -> Result<Self> {
        let entries = matrix.buffer::<u8>()?;
        // SAFETY: the matrix is held for as long as the buffer.
        let buffer = unsafe { queue.borrow(entries.handle(), entries.len()) }?;
        Ok(Self { buffer, _owner: Some(matrix) })
    }
}

#[pymethods]
impl Memory {
    #[getter]
    fn address(&self) -> usize {
        match self.buffer.handle() {
            Handle::Pointer(pointer) | Handle::OpenCl(pointer) => pointer.expose_provenance(),
            _ => 0,
        }
    }

    fn write(&self, py: Python<'_>, array: &Bound<'_, PyAny>) -> PyResult<()> {
        let view = Pinned::new(array, "the array", self.buffer.len())?;
        // SAFETY: the view pins so many bytes.
        let data = unsafe { std::slice::from_raw_parts(view.start(), self.buffer.len()) };
        Ok(py.detach(|| self.buffer.write(data)).map_err(Error::from)?)
    }

    fn read_into(&self, py: Python<'_>, array: &Bound<'_, PyAny>) -> PyResult<()> {
        let view = Pinned::new(array, "the array", self.buffer.len())?;
        let data = py.detach(|| self.buffer.read()).map_err(Error::from)?;
        // SAFETY: the view pins so many bytes, and the package passes only arrays that it may write.
        unsafe { view.start().copy_from(data.as_ptr(), data.len()) };
        Ok(())
    }
}
