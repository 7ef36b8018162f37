//! One launch, with slots in place of its memory.

use std::sync::Arc;

use kerngrad::command::HostArgument;
use kerngrad::{Argument, Arguments, Range};
use pyo3::prelude::*;

use crate::error::Result;
use crate::frame::{Frame, Slot};

/// A smaller buffer is cleared in less time than it takes to prove that it need not be.
const WORTH_A_PROOF: usize = 64 << 10;

/// Each list is by the kernel's positions.
pub struct Call {
    pub kernel: kerngrad::Kernel,
    pub range: Range,
    slots: Vec<(usize, Slot)>,
    values: Vec<(usize, Vec<u8>)>,
    locals: Vec<(usize, usize)>,
    /// The buffers that the kernel must find as zeros.
    blanks: Vec<(usize, Slot)>,
}

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Launch(pub Arc<Call>);

#[pymethods]
impl Launch {
    #[new]
    fn new(
        kernel: &crate::kernel::Kernel,
        global_size: Vec<usize>,
        local_size: Option<Vec<usize>>,
        slots: Vec<(usize, Slot)>,
        values: Vec<(usize, Vec<u8>)>,
        locals: Vec<(usize, usize)>,
        blanks: Vec<(usize, Slot)>,
    ) -> Self {
        let range = local_size.into_iter().fold(Range::new(global_size), Range::local);
        Self(Arc::new(Call { kernel: kernel.0.clone(), range, slots, values, locals, blanks }))
    }
}

impl Call {
    pub fn slots(&self) -> impl Iterator<Item = Slot> {
        self.slots.iter().map(|it| it.1)
    }

    pub fn arguments(&self, argument: impl Fn(Slot) -> Argument) -> Arguments {
        let slots = self.slots.iter().map(|&(at, slot)| (at, argument(slot)));
        let values = self.values.iter().map(|(at, it)| (*at, Argument::untyped_value(it)));
        let locals = self.locals.iter().map(|&(at, count)| (at, Argument::local(count)));
        slots.chain(values).chain(locals).fold(Arguments::new(), |all, (at, it)| all.arg(at, it))
    }

    /// The blanks whose contents may matter.
    pub fn to_clear(&self, frame: &Frame<'_>, arguments: &Arguments) -> Result<Vec<Slot>> {
        let overwritten = self.kernel.overwritten(frame.queue, &self.range, arguments)?;
        Ok(self.blanks.iter().filter(|it| !overwritten.contains(&it.0)).map(|it| it.1).collect())
    }

    /// Queues the clearing of the blanks, and gives the arguments.
    pub fn begin(&self, frame: &Frame<'_>) -> Result<Arguments> {
        let arguments = self.arguments(|slot| frame.argument(slot));
        let blanks = || self.blanks.iter().map(|it| it.1);
        if blanks().any(|slot| frame.bytes(slot) >= WORTH_A_PROOF) {
            self.to_clear(frame, &arguments)?.into_iter().try_for_each(|slot| frame.clear(slot))?;
        } else {
            blanks().try_for_each(|slot| frame.clear(slot))?;
        }
        Ok(arguments)
    }

    /// A copy of every argument, in the kernel's order.
    pub fn on_host(&self, frame: &Frame<'_>) -> Result<Vec<HostArgument>> {
        self.blanks.iter().try_for_each(|it| frame.clear(it.1))?;
        let slots = self.slots.iter().map(|&(at, slot)| Ok((at, frame.on_host(slot)?)));
        let mut all = slots.collect::<Result<Vec<_>>>()?;
        all.extend(self.values.iter().map(|(at, it)| (*at, HostArgument::Value(it.clone()))));
        all.extend(self.locals.iter().map(|&(at, count)| (at, HostArgument::Local(count))));
        for parameter in self.kernel.parameters() {
            if all.iter().all(|it| it.0 != parameter.position()) {
                let variable = self.kernel.initial_value(parameter).map(HostArgument::Buffer);
                all.extend(variable.map(|it| (parameter.position(), it)));
            }
        }
        all.sort_by_key(|it| it.0);
        Ok(all.into_iter().map(|it| it.1).collect())
    }
}
