//! The caller's queues and allocator.

use std::ffi::{c_int, c_void};
use std::num::NonZero;

use kerngrad::{Allocator, Handle, Queue};

use crate::boundary::{Failure, Out, Result, Status, attempt, create, given};

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_queue_from_opencl(
    handle: *mut c_void,
    out: Out<'_, Queue>,
) -> Status {
    // SAFETY: the header asks what `from_opencl` does.
    create(out, || Ok(unsafe { Queue::from_opencl(handle) }?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_queue_from_cuda(stream: *mut c_void, out: Out<'_, Queue>) -> Status {
    // SAFETY: the header asks what `from_cuda` does.
    create(out, || Ok(unsafe { Queue::from_cuda(stream) }?))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_queue_cpu(threads: usize, out: Out<'_, Queue>) -> Status {
    create(out, || Ok(NonZero::new(threads).map_or_else(|| Queue::open("cpu"), Queue::cpu)?))
}

/// Makes a handle of a `kerngrad_memory`.
type Kind = fn(*mut c_void) -> Handle;

pub fn memory_kind(number: c_int) -> Result<Kind> {
    match number {
        1 => Ok(Handle::OpenCl),
        2 => Ok(Handle::Pointer),
        _ => Err(Failure::unknown("kerngrad_memory", number)),
    }
}

type Allocate = unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void;
type Release = unsafe extern "C" fn(*mut c_void, *mut c_void, usize);

struct Callbacks {
    kind: Kind,
    allocate: Allocate,
    release: Release,
    user: *mut c_void,
}

// SAFETY: the header says on which threads they are called.
unsafe impl Send for Callbacks {}
// SAFETY: as for `Send`.
unsafe impl Sync for Callbacks {}

// SAFETY: the header asks of the callbacks what the trait does.
unsafe impl Allocator for Callbacks {
    fn allocate(&self, bytes: usize) -> Option<Handle> {
        // SAFETY: the caller supplied the function and its data together.
        let block = unsafe { (self.allocate)(self.user, bytes) };
        (!block.is_null()).then(|| (self.kind)(block))
    }

    unsafe fn free(&self, block: Handle, bytes: usize) {
        if let Handle::OpenCl(block) | Handle::Pointer(block) = block {
            // SAFETY: as above.
            unsafe { (self.release)(self.user, block, bytes) }
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_queue_set_allocator(
    queue: Option<&mut Queue>,
    kind: c_int,
    allocate: Option<Allocate>,
    release: Option<Release>,
    user: *mut c_void,
) -> Status {
    attempt(|| {
        let (queue, kind) = (given(queue, "the queue")?, memory_kind(kind)?);
        let (allocate, release) = (given(allocate, "`allocate`")?, given(release, "`release`")?);
        *queue = queue.with_allocator(Callbacks { kind, allocate, release, user });
        Ok(())
    })
}
