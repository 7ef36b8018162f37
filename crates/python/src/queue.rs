//! The queues that launches run on.

#![expect(unsafe_code, reason = "the driver follows the handles of the caller's array library")]

use std::sync::Mutex;

use kerngrad::Handle;
use pyo3::prelude::*;

use crate::error::Result;
use crate::guard::lock;
use crate::memory::{Memory, pointer};

/// The `cpu` device, of which a process has one.
pub fn host() -> Result<kerngrad::Queue> {
    static OPEN: Mutex<Option<(u32, kerngrad::Queue)>> = Mutex::new(None);
    let (mut open, process) = (lock(&OPEN), std::process::id());
    Ok(match &*open {
        Some((owner, queue)) if *owner == process => queue.clone(),
        _ => {
            let queue = kerngrad::Queue::open("cpu")?;
            // A fork leaves the earlier one without its threads, so it can be neither used nor dropped.
            std::mem::forget(open.replace((process, queue.clone())));
            queue
        }
    })
}

/// A point in a queue's work.
#[pyclass(frozen, module = "kerngrad._native")]
pub struct Event(kerngrad::Event);

#[pymethods]
impl Event {
    fn is_complete(&self) -> Result<bool> {
        Ok(self.0.is_complete()?)
    }
}

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Queue(pub kerngrad::Queue);

#[pymethods]
impl Queue {
    #[staticmethod]
    fn host() -> Result<Self> {
        host().map(Self)
    }

    #[staticmethod]
    fn open(py: Python<'_>, selector: &str) -> Result<Self> {
        Ok(Self(py.detach(|| kerngrad::Queue::open(selector))?))
    }

    #[staticmethod]
    #[pyo3(signature = (stream, allocate = None, free = None))]
    fn cuda(stream: usize, allocate: Option<Py<PyAny>>, free: Option<Py<PyAny>>) -> Result<Self> {
        // SAFETY: the package passes the stream on which the caller's arrays are in use.
        let queue = unsafe { kerngrad::Queue::from_cuda(pointer(stream)) }?;
        Ok(Self(match allocate.zip(free) {
            Some((allocate, free)) => queue.with_allocator(Callbacks { allocate, free }),
            None => queue,
        }))
    }

    #[staticmethod]
    fn opencl(queue: usize) -> Result<Self> {
        // SAFETY: the package passes the handle of a live PyOpenCL queue.
        Ok(Self(unsafe { kerngrad::Queue::from_opencl(pointer(queue)) }?))
    }

    #[getter]
    fn selector(&self) -> String {
        self.0.device().selector()
    }

    fn event(&self, py: Python<'_>) -> Result<Event> {
        Ok(Event(py.detach(|| self.0.event())?))
    }

    /// Holds later work back until the event, without stopping the host.
    fn wait_for(&self, py: Python<'_>, event: &Event) -> Result<()> {
        Ok(py.detach(|| self.0.wait_for(&event.0))?)
    }

    fn scratch(&self, py: Python<'_>, bytes: usize) -> Result<Memory> {
        Ok(Memory::new(py.detach(|| self.0.scratch(bytes))?))
    }

    fn borrow(&self, handle: usize, bytes: usize, is_cl_mem: bool) -> Result<Memory> {
        let handle = if is_cl_mem { Handle::OpenCl } else { Handle::Pointer }(pointer(handle));
        // SAFETY: the package holds the array that owns the memory for as long as it holds this.
        Ok(Memory::new(unsafe { self.0.borrow(handle, bytes) }?))
    }
}

/// A framework's stream-ordered allocator.
struct Callbacks {
    allocate: Py<PyAny>,
    free: Py<PyAny>,
}

// SAFETY: the package passes only allocators that keep this contract.
unsafe impl kerngrad::Allocator for Callbacks {
    fn allocate(&self, bytes: usize) -> Option<Handle> {
        let address =
            Python::try_attach(|py| self.allocate.call1(py, (bytes,)).ok()?.extract(py).ok());
        address.flatten().map(|address| Handle::Pointer(pointer(address)))
    }

    unsafe fn free(&self, block: Handle, _: usize) {
        let Handle::Pointer(block) = block else { return };
        Python::try_attach(|py| {
            // A tape may be dropped while an exception unwinds, and a call would lose that.
            let unwinding = PyErr::take(py);
            if let Err(error) = self.free.call1(py, (block.addr(),)) {
                error.write_unraisable(py, None);
            }
            if let Some(error) = unwinding {
                error.restore(py);
            }
        });
    }
}
