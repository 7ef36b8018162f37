//! Where values came from: the graph that a gradient walks backward.

mod recording;
mod replay;

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::{Arc, OnceLock, Weak};

pub(crate) use recording::{Summary, escape, is_recording, note_output, origin, set_origin};
pub use recording::{checkpoint, record, unrecorded};
pub(crate) use replay::Replay;

use crate::field::RawField;
use crate::run::Program;
use crate::stamp::fresh_id;
use crate::trace::{Captured, Checks, Trace};
use crate::{Lattice, Result, reduce};

#[derive(Clone)]
pub(crate) enum Origin {
    /// A field or scalar of which nothing earlier is known.
    Given { id: u64, version: u64, writer: Writer },
    /// A field that a step wrote, or its total if the step is a sum.
    Output(Arc<Step>, usize),
}

/// What last wrote a field. No derivative follows it, but it can show that one would be incomplete.
#[derive(Clone, Default)]
pub(crate) enum Writer {
    /// The host, or a loop that was `unrecorded` on purpose.
    #[default]
    Unknown,
    /// A loop on a thread that had no recording. Times are ids.
    Loop {
        time: u64,
    },
    Recording(Arc<Summary>),
}

/// Tells origins apart, but not the versions of one. Steps and fields draw from the same ids.
pub(crate) type Key = (u64, usize);

impl Origin {
    pub fn key(&self) -> Key {
        match self {
            Self::Given { id, .. } => (*id, 0),
            Self::Output(step, field) => (step.id, *field),
        }
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

/// One call of a loop or sum, with all that it read.
pub(crate) struct Step {
    /// Above those of the steps that it depends on.
    pub id: u64,
    pub lattice: Lattice,
    pub program: Arc<Program>,
    /// The contents that each field had before, if they matter and are kept.
    fields: Vec<Option<RawField>>,
    /// Where they came from, if they are floats.
    pub origins: Vec<Option<Origin>>,
    pub arguments: Vec<Captured>,
    pub checks: Checks,
    pub recording: Option<Arc<Summary>>,
    /// An id from the recording's last checkpoint. What later steps wrote need not be kept.
    checkpoint: Option<u64>,
    /// It lives as long as the call of `unrecorded` that this is part of.
    pub seal: Option<Weak<()>>,
    pub location: &'static Location<'static>,
    total: OnceLock<Result<Vec<u64>>>,
}

impl Step {
    pub fn new(
        lattice: &Lattice,
        program: &Arc<Program>,
        trace: &Trace,
        location: &'static Location<'static>,
    ) -> Self {
        // A read counts even if it was folded away, as a captured zero may have it.
        let is_read = |field| program.function.reads(field) || !trace.graph.writes(field);
        let fields = trace.fields.iter().enumerate();
        let read = fields.map(|(at, field)| field.as_ref().filter(|_| is_read(at)));
        let floats = read.clone().map(|field| field.filter(|it| it.shape().scalar.is_float()));
        Self {
            id: fresh_id(),
            lattice: lattice.clone(),
            program: program.clone(),
            fields: read.map(|field| field.map(RawField::snapshot)).collect(),
            origins: floats.map(|field| field.map(|it| it.stamp.origin())).collect(),
            arguments: trace.arguments.clone(),
            checks: trace.checks.clone(),
            recording: recording::summary(),
            checkpoint: recording::last_checkpoint(),
            seal: recording::seal(),
            location,
            total: OnceLock::new(),
        }
    }

    /// Whether the `unrecorded` that made it has returned, and so left it a constant.
    pub fn is_sealed(&self) -> bool {
        self.seal.as_ref().is_some_and(|seal| seal.strong_count() == 0)
    }

    /// Those that it has kept. A [`Replay`] has all.
    fn fields(&self) -> Vec<Option<RawField>> {
        self.fields.iter().map(|field| field.as_ref().map(RawField::snapshot)).collect()
    }

    /// The fields that were written since the checkpoint, each with its writer and its key.
    fn replayable(&self) -> impl Iterator<Item = (usize, &Self, Key)> {
        self.origins.iter().enumerate().filter_map(|(field, origin)| match origin.as_ref()? {
            origin @ Origin::Output(writer, _) if writer.id > self.checkpoint? => {
                Some((field, &**writer, origin.key()))
            }
            _ => None,
        })
    }

    /// Lets go of the fields that a [`Replay`] can compute again.
    pub fn kept(mut self) -> Arc<Self> {
        let replayable = Vec::from_iter(self.replayable().map(|(field, ..)| field));
        replayable.into_iter().for_each(|field| self.fields[field] = None);
        Arc::new(self)
    }

    /// The same for a sum, which must run before it lets go of any. Its total keeps an error too.
    pub fn kept_sum(self) -> Arc<Self> {
        if self.replayable().next().is_some() {
            drop(self.total());
        }
        self.kept()
    }

    fn launch(&self, fields: &mut [Option<RawField>]) -> Result<()> {
        let arguments = Vec::from_iter(self.arguments.iter().map(|it| &*it.bits));
        self.program.launch(&self.lattice, fields, &arguments)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &Origin> {
        self.origins.iter().chain(self.arguments.iter().map(|it| &it.origin)).flatten()
    }

    /// Runs a sum, the first time. Its terms are its last field.
    pub fn total(&self) -> Result<Vec<u64>> {
        let run = || {
            let mut fields = self.fields();
            self.launch(&mut fields)?;
            self.checks.verify(&fields)?;
            let name = format_args!("the sum at {}", self.location);
            fields.pop().flatten().map_or(Ok(Vec::new()), |terms| reduce::total(&terms, &name))
        };
        self.total.get_or_init(|| run().map_err(|error| error.at(self.location))).clone()
    }
}

/// The steps that these depend on, by id. Those that `is_known` are left out with all before them.
pub(crate) fn ancestry<'a>(
    origins: impl IntoIterator<Item = &'a Origin>,
    is_known: impl Fn(u64) -> bool,
) -> BTreeMap<u64, &'a Step> {
    let (mut pending, mut found) = (Vec::from_iter(origins), BTreeMap::new());
    while let Some(origin) = pending.pop() {
        if let Origin::Output(step, _) = origin
            && !is_known(step.id)
            && found.insert(step.id, &**step).is_none()
        {
            pending.extend(step.inputs());
        }
    }
    found
}

/// A long chain would overflow the stack if each step dropped the one before it.
impl Drop for Step {
    fn drop(&mut self) {
        let take = |step: &mut Self| {
            let arguments = step.arguments.drain(..).map(|argument| argument.origin);
            Vec::from_iter(step.origins.drain(..).chain(arguments).flatten())
        };
        let mut pending = take(self);
        while let Some(origin) = pending.pop() {
            if let Origin::Output(step, _) = origin
                && let Some(mut step) = Arc::into_inner(step)
            {
                pending.extend(take(&mut step));
            }
        }
    }
}
