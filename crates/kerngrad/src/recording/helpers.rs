//! Commands that only move data.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use kerngrad_diff::recording::{addition, derivative_layout, filling};
use kerngrad_ir::{Layout, Scalar};
use kerngrad_runtime::{Arg, Buffer, Geometry};

use crate::error::from_runtime;
use crate::files::Files;
use crate::programs::Programs;
use crate::{Queue, Result};

/// The most bytes of an element to fill with, which go into a kernel's arguments.
pub(super) const MAX_PATTERN: usize = 256;

/// A size of group that every device takes.
const GROUP: u64 = 64;

pub(super) fn scratch(queue: &Queue, bytes: u64) -> Result<Buffer> {
    let buffer = if bytes == 0 { queue.0.allocate(0) } else { Buffer::scratch(&queue.0, bytes) };
    buffer.map_err(from_runtime)
}

pub(super) fn copy(queue: &Queue, from: &Buffer, to: &Buffer) -> Result<()> {
    to.copy_tail(&queue.0, from, 0).map_err(from_runtime)
}

pub(super) fn clear(queue: &Queue, buffer: &Buffer) -> Result<()> {
    buffer.clear_tail(&queue.0, 0).map_err(from_runtime)
}

#[derive(PartialEq, Eq, Hash)]
enum Helper {
    Add(Layout),
    Fill(Scalar, usize),
}

/// The kernels for what drivers have no command for, each made at first need.
#[derive(Default)]
pub(super) struct Helpers(Mutex<HashMap<Helper, Arc<Programs>>>);

impl Helpers {
    /// Adds one shadow of a buffer of `element`s to another.
    pub fn add(
        &self,
        queue: &Queue,
        element: &Layout,
        terms: &Buffer,
        sums: &Buffer,
    ) -> Result<()> {
        let element = derivative_layout(element);
        let count = sums.bytes() / element.size();
        self.launch(queue, Helper::Add(element), vec![terms.into(), sums.into()], count)
    }

    pub fn fill(&self, queue: &Queue, buffer: &Buffer, pattern: &[u8]) -> Result<()> {
        if pattern.iter().all(|&byte| byte == 0) {
            return clear(queue, buffer);
        }
        let has_words = pattern.len().is_multiple_of(4) && buffer.is_aligned_to(4);
        let word = if has_words { Scalar::I32 } else { Scalar::I8 };
        let words = pattern.chunks(word.bytes() as usize).map(|word| Arg::Value(word.into()));
        let (helper, count) =
            (Helper::Fill(word, words.len()), buffer.bytes() / pattern.len() as u64);
        self.launch(queue, helper, [buffer.into()].into_iter().chain(words).collect(), count)
    }

    fn launch(&self, queue: &Queue, helper: Helper, mut args: Vec<Arg>, count: u64) -> Result<()> {
        let make = |helper: &Helper| {
            Arc::new(Programs::new(vec![match helper {
                Helper::Add(element) => addition(element),
                &Helper::Fill(word, words) => filling(word, words),
            }]))
        };
        let mut made = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let programs = made.entry(helper).or_insert_with_key(make).clone();
        drop(made);
        let program =
            programs.on(queue, Files { paths: &[], main_text: "", include_files: &[] })?;
        args.push(count.into());
        Geometry::new(&[count.next_multiple_of(GROUP)], &[GROUP])
            .and_then(|geometry| program.launch(&programs.kernels[0].name, &args, &geometry))
            .map_err(from_runtime)
    }
}
