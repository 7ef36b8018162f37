//! What the first part of a split derivative keeps for the second.

use std::sync::{Arc, Mutex};

use kerngrad::{Arguments, RecordingTape};
use pyo3::prelude::*;

use crate::error::Result;
use crate::frame::{Content, Frame};
use crate::guard::lock;

pub enum Sweep {
    Launch(Box<kerngrad::Tape>),
    Recording(Box<RecordingTape>),
}

#[pyclass(frozen, module = "kerngrad._native")]
#[derive(Clone)]
pub struct Tape(Arc<Kept>);

struct Kept {
    sweep: Mutex<Sweep>,
    /// The scratch memory that the sweep reads.
    _contents: Vec<Content>,
}

impl Tape {
    pub fn new(sweep: Sweep, frame: &Frame<'_>) -> Self {
        Self(Arc::new(Kept { sweep: sweep.into(), _contents: frame.contents.clone() }))
    }

    /// # Safety
    ///
    /// The operands of the first part must be as it left them.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernels unchecked")]
    pub unsafe fn reverse(&self, shadows: &Arguments) -> Result<()> {
        let mut sweep = lock(&self.0.sweep);
        // SAFETY: passed on.
        Ok(unsafe {
            match &mut *sweep {
                Sweep::Launch(tape) => tape.reverse(shadows),
                Sweep::Recording(tape) => tape.reverse(shadows),
            }
        }?)
    }
}
