//! What a launch needs beyond what its caller gives, and the twins of a kernel that serve it.

use std::sync::{Mutex, PoisonError};

use kerngrad_ir::{Function, Op};
use kerngrad_opt::Partial;

use crate::{Arguments, Error, Kernel, Queue, Range, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Padded(Partial),
    Quiet,
}

/// The twins of one kernel, each made at first need.
#[derive(Default)]
pub(crate) struct Twins(Mutex<Vec<(Change, Kernel)>>);

impl Kernel {
    /// The same launch in whole groups, with every variable given, of a kernel that suits its
    /// images. Parameters keep their positions.
    pub(crate) fn complete(
        &self,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<(Self, Range, Arguments)> {
        let kernel = self.suited_to(arguments)?;
        let arguments = kernel.with_variables(queue, arguments)?;
        let Some((partial, whole)) = self.rounded_up(range)? else {
            return Ok((kernel, range.clone(), arguments));
        };
        let sizes = (kernel.parameters().len()..).zip(partial.dimensions());
        let give = |all: Arguments, (at, dimension)| all.arg(at, range.extent(dimension));
        let padded =
            kernel.changed(Change::Padded(partial), |f| kerngrad_opt::pad_groups(f, partial));
        Ok((padded, whole, sizes.fold(arguments, give)))
    }

    /// The range in whole groups, if it has others.
    pub(crate) fn rounded_up(&self, range: &Range) -> Result<Option<(Partial, Range)>> {
        let whole = range.rounded_up(self.function().required_group_size);
        if whole.is_some() && self.function().enqueues() {
            return Err(Error::usage("a kernel that enqueues others needs whole work-groups")
                .with_help("round the global size up to a multiple of the local size"));
        }
        if whole.is_none() || self.bundle().0.reading.has_partial_groups {
            return Ok(whole);
        }
        Err(Error::usage("the global size must be a multiple of the local size").with_help(
            "round it up; OpenCL C that is built as CL2.0 or CL3.0 may end in a smaller group",
        ))
    }

    /// Whether it calls `printf`. Its derivatives do so only where they [keep the
    /// primal](crate::Request::keep_primal), and then once.
    pub fn prints(&self) -> bool {
        let f = self.function();
        f.walk(f.body).into_iter().any(|inst| matches!(f[inst].op, Op::Printf(_)))
    }

    /// The same kernel without `printf`, for launches that repeat an earlier one.
    pub(crate) fn quiet(&self) -> Self {
        match self.prints() {
            true => self.changed(Change::Quiet, kerngrad_diff::drop_printing),
            false => self.clone(),
        }
    }

    fn changed(&self, change: Change, apply: impl FnOnce(&mut Function)) -> Self {
        let mut twins = self.twins().0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, twin)) = twins.iter().find(|(other, _)| *other == change) {
            return twin.clone();
        }
        let mut function = self.function().clone();
        apply(&mut function);
        let twin = self.with_function(function);
        twins.push((change, twin.clone()));
        twin
    }
}
