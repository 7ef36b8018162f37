//! What one launch does with its buffers, for a host that allocates them.

use std::sync::OnceLock;

use kerngrad_diff::recording::Summary;

use super::preview::Facts;
use crate::{Arguments, Kernel, Key, Queue, Range, Result};

/// What a kernel does with distinct buffers, for launches of each rank, if that can be told.
#[derive(Default)]
pub(crate) struct Summaries([OnceLock<Option<Summary>>; 3]);

impl Kernel {
    /// The positions of the buffers that this launch provably overwrites in full before it reads
    /// them. Their contents matter neither to it nor to its derivatives, so they need no clearing.
    pub fn overwritten(
        &self,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<Vec<usize>> {
        let (kernel, range, arguments) = self.complete(queue, range, arguments)?;
        let args = arguments.args.lower_all(kernel.parameters())?;
        let geometry = kernel.geometry(queue, &range)?;
        let summary = kernel.summary(super::script::rank(&geometry));
        let facts = Facts::new(&kernel, &args, &geometry);
        let usages = summary.iter().flat_map(|summary| &summary.usages).zip(&args).enumerate();
        let overwritten = usages.filter(|(_, (usage, arg))| {
            facts.replaces(usage, arg.bytes()) && args.iter().filter(|it| it == arg).count() == 1
        });
        Ok(overwritten.map(|(position, _)| position).collect())
    }

    /// Whether a launch may read this buffer, atomics included. If not, its contents do not matter
    /// to any derivative, however little of it is overwritten.
    pub fn reads(&self, buffer: impl Into<Key>) -> Result<bool> {
        let position = self.parameter(buffer)?.position;
        Ok(self.summary(3).is_none_or(|summary| summary.usages[position].reads))
    }

    /// Whether a second launch provably leaves what the first did, but for the rounding of atomic
    /// sums. If not, forward mode's tangents may fit only the outputs of its own launch.
    pub fn is_repeatable(&self) -> bool {
        self.summary(3).is_some_and(|it| it.usages.iter().all(|usage| usage.disorder.is_none()))
    }

    fn summary(&self, rank: u8) -> Option<&Summary> {
        let known = &self.summaries().0[usize::from(rank) - 1];
        known.get_or_init(|| Summary::of(self.function(), &[], rank).ok()).as_ref()
    }
}
