//! What differentiation decided, place by place.

use std::fmt;

use kerngrad_diff as diff;

use crate::Location;
use crate::files::Files;

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Topic {
    /// A value is kept in scratch memory.
    Taped,
    /// A value is kept in registers or private memory.
    Kept,
    /// A value is computed again in the reverse sweep.
    Recomputed,
    /// An accumulation stays atomic.
    Atomic,
    /// An accumulation or a clear was made cheaper.
    Lowered,
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Taped => "taped",
            Self::Kept => "kept",
            Self::Recomputed => "recomputed",
            Self::Atomic => "atomic",
            Self::Lowered => "lowered",
        })
    }
}

/// One decision that bears on a derivative's speed or memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    location: Option<Location>,
    topic: Topic,
    text: String,
}

impl Note {
    pub(crate) fn new(note: &diff::Note, files: Files<'_>) -> Self {
        let topic = match note.topic {
            diff::Topic::Taped => Topic::Taped,
            diff::Topic::Kept => Topic::Kept,
            diff::Topic::Recomputed => Topic::Recomputed,
            diff::Topic::Atomic => Topic::Atomic,
            diff::Topic::Lowered => Topic::Lowered,
        };
        Self { location: files.locate(note.location), topic, text: note.text.clone() }
    }

    /// The place in the source, unless the note is about the whole kernel.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }

    /// The kind of decision.
    pub fn topic(&self) -> Topic {
        self.topic
    }

    /// The decision and its reason, for people to read.
    pub fn text(&self) -> &str {
        &self.text
    }
}
