//! Arguments, and running on them.

use std::ffi::{c_int, c_void};

use kerngrad::{Argument, Arguments, Derivative, Kernel, Queue, Range, Tape};

use crate::boundary::{Failure, Out, Result, Status, Text, attempt, create, given, slice};
use crate::queue::memory_kind;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Argument,
    Seed,
    Result,
}

impl Role {
    fn of(number: c_int) -> Result<Self> {
        match number {
            1 => Ok(Self::Argument),
            2 => Ok(Self::Seed),
            3 => Ok(Self::Result),
            _ => Err(Failure::unknown("kerngrad_role", number)),
        }
    }
}

pub struct Launch {
    queue: Queue,
    range: Range,
    /// One for each role and name, so that replacing a buffer lets go of it.
    given: Vec<(Role, String, Argument)>,
    shared_bytes: Option<usize>,
}

impl Launch {
    fn set(&mut self, role: Role, name: Text, argument: Argument) -> Result {
        let name = name.get("the name")?;
        self.given.retain(|(other, its_name, _)| (*other, its_name.as_str()) != (role, name));
        self.given.push((role, name.into(), argument));
        Ok(())
    }

    fn arguments(&self) -> Arguments {
        let shared = self.shared_bytes.into_iter().fold(Arguments::new(), Arguments::shared_bytes);
        self.given.iter().cloned().fold(shared, |all, (role, name, argument)| match role {
            Role::Argument => all.arg(name, argument),
            Role::Seed => all.seed(name, argument),
            Role::Result => all.result(name, argument),
        })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_launch_new(
    queue: Option<&Queue>,
    dimensions: usize,
    global: *const usize,
    local: *const usize,
    out: Out<'_, Launch>,
) -> Status {
    create(out, || {
        if !(1..=3).contains(&dimensions) {
            return Err(Failure::usage("a launch has one to three dimensions"));
        }
        // SAFETY: the header asks for one size in each dimension.
        let sizes = |start| unsafe { slice(start, dimensions, "the global size") };
        let range = Range::new(sizes(global)?);
        let range = if local.is_null() { range } else { range.local(sizes(local)?) };
        let queue = given(queue, "the queue")?.clone();
        Ok(Launch { queue, range, given: Vec::new(), shared_bytes: None })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_launch_set_buffer(
    launch: Option<&mut Launch>,
    role: c_int,
    name: Text,
    kind: c_int,
    memory: *mut c_void,
    bytes: usize,
) -> Status {
    attempt(|| {
        let launch = given(launch, "the launch")?;
        // SAFETY: the header asks what `borrow` does.
        let buffer = unsafe { launch.queue.borrow::<u8>(memory_kind(kind)?(memory), bytes) }?;
        launch.set(Role::of(role)?, name, Argument::untyped_buffer(&buffer))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_launch_set_value(
    launch: Option<&mut Launch>,
    role: c_int,
    name: Text,
    value: *const u8,
    bytes: usize,
) -> Status {
    attempt(|| {
        // SAFETY: the header asks for so many bytes.
        let value = Argument::untyped_value(unsafe { slice(value, bytes, "the value") }?);
        given(launch, "the launch")?.set(Role::of(role)?, name, value)
    })
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_launch_set_local(
    launch: Option<&mut Launch>,
    name: Text,
    elements: usize,
) -> Status {
    attempt(|| given(launch, "the launch")?.set(Role::Argument, name, Argument::local(elements)))
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_launch_set_shared_bytes(
    launch: Option<&mut Launch>,
    bytes: usize,
) -> Status {
    attempt(|| given(launch, "the launch").map(|launch| launch.shared_bytes = Some(bytes)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_kernel_run(
    kernel: Option<&Kernel>,
    launch: Option<&Launch>,
) -> Status {
    attempt(|| {
        let (kernel, launch) = (given(kernel, "the kernel")?, given(launch, "the launch")?);
        // SAFETY: the header leaves the kernel's own accesses to the caller.
        Ok(unsafe { kernel.launch(&launch.queue, &launch.range, &launch.arguments()) }?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_derivative_run(
    derivative: Option<&Derivative>,
    launch: Option<&Launch>,
) -> Status {
    attempt(|| {
        let (derivative, launch) =
            (given(derivative, "the derivative")?, given(launch, "the launch")?);
        // SAFETY: as for a kernel.
        Ok(unsafe { derivative.launch(&launch.queue, &launch.range, &launch.arguments()) }?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_derivative_record(
    derivative: Option<&Derivative>,
    launch: Option<&Launch>,
    out: Out<'_, Tape>,
) -> Status {
    create(out, || {
        let (derivative, launch) =
            (given(derivative, "the derivative")?, given(launch, "the launch")?);
        // SAFETY: as for a kernel.
        Ok(unsafe { derivative.record(&launch.queue, &launch.range, &launch.arguments()) }?)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn kerngrad_tape_reverse(
    tape: Option<&mut Tape>,
    launch: Option<&Launch>,
) -> Status {
    attempt(|| {
        let (tape, launch) = (given(tape, "the tape")?, given(launch, "the launch")?);
        // SAFETY: the header asks what `reverse` does.
        Ok(unsafe { tape.reverse(&launch.arguments()) }?)
    })
}
