//! What a run gives: `.npy` files, or a summary of each.

use std::path::Path;

use kerngrad::Layout;

use crate::command::array::Array;
use crate::command::failure::{Failure, Result};
use crate::command::{npy, output};

/// How many numbers of each result a summary shows.
const SHOWN: usize = 8;

pub struct Output {
    pub name: String,
    pub layout: Layout,
    pub array: Array,
}

/// Saves the outputs in `folder`, or without one prints their summaries.
pub fn deliver(folder: Option<&Path>, outputs: &[Output]) -> Result<()> {
    match folder {
        Some(folder) => save(folder, outputs),
        None => output::print_lines(outputs.iter().map(Output::summary)),
    }
}

fn save(folder: &Path, outputs: &[Output]) -> Result<()> {
    let mut files = Vec::new();
    for Output { name, array, .. } in outputs {
        let path = folder.join(format!("{name}.npy"));
        if files.iter().any(|(other, _)| *other == path) {
            let message = format!("a buffer and a derivative would both be saved as `{name}.npy`");
            return Err(Failure::refusal(message).with_help("rename the kernel's parameter"));
        }
        let bytes = npy::encode(array).map_err(|cause| output::cannot_write(&path, &cause))?;
        files.push((path, bytes));
    }
    std::fs::create_dir_all(folder).map_err(|cause| output::cannot_write(folder, &cause))?;
    output::write_files(&files)
}

impl Output {
    fn summary(&self) -> String {
        let slots = self.array.slots(&self.layout);
        let values = Vec::from_iter(slots.iter().map(|slot| slot.get(&self.array.bytes)));
        let shown = Vec::from_iter(values.iter().take(SHOWN).map(|&value| brief(value)));
        let mut line = format!("{} = [{}", self.name, shown.join(", "));
        if values.len() <= SHOWN {
            return line + "]";
        }
        let least = brief(values.iter().copied().fold(f64::NAN, f64::min));
        let most = brief(values.iter().copied().fold(f64::NAN, f64::max));
        line += &format!(", …] ({} numbers from {least} to {most}", values.len());
        match values.iter().filter(|value| value.is_nan()).count() {
            0 => line + ")",
            count => format!("{line}, {count} NaN)"),
        }
    }
}

/// A number to about seven digits, and a whole one in full.
pub fn brief(value: f64) -> String {
    match value.abs() {
        size if size < 1e15 && value.fract() == 0.0 => format!("{value}"),
        1e-4..1e7 => format!("{}", value as f32),
        _ => format!("{value:.6e}"),
    }
}
