//! Derivatives in the cache, keyed by their kernel's IR and the request.

use kerngrad_diff::{self as diff, Derivative, Note, Request, Topic};
use kerngrad_ir::{Diagnostic, Function, Location};
use kerngrad_plan::Plan;
use kerngrad_runtime::cache;
use serde::{Deserialize, Serialize};

use super::BUILD;

/// A note on any other topic keeps its derivative out of the cache.
const TOPICS: [Topic; 5] =
    [Topic::Taped, Topic::Kept, Topic::Recomputed, Topic::Atomic, Topic::Lowered];

#[derive(Serialize, Deserialize)]
struct Entry {
    kernels: Vec<String>,
    plan: Plan,
    /// The file, line and column, a place in [`TOPICS`], and the text.
    notes: Vec<([u32; 3], usize, String)>,
}

/// As [`diff::differentiate`]. A refusal is not kept.
pub(crate) fn differentiate(
    kernel: &Function,
    request: &Request,
) -> Result<Derivative, Diagnostic> {
    let text = cache::is_on().then(|| format!("{kernel:#}"));
    let key = ("derivative", BUILD, text, request);
    cache::recall_or(key, decode, || diff::differentiate(kernel, request), encode)
}

fn encode(Derivative { kernels, plan, notes }: &Derivative) -> Option<Vec<u8>> {
    let note = |Note { location: Location { file, line, column }, topic, text }| {
        Some(([file, line, column], TOPICS.iter().position(|&it| it == topic)?, text))
    };
    let entry = Entry {
        kernels: kernels.iter().map(|kernel| format!("{kernel:#}")).collect(),
        plan: plan.clone(),
        notes: notes.iter().cloned().map(note).collect::<Option<_>>()?,
    };
    serde_json::to_vec(&entry).ok()
}

fn decode(entry: &[u8]) -> Option<Derivative> {
    let Entry { kernels, plan, notes } = serde_json::from_slice(entry).ok()?;
    let note = |([file, line, column], topic, text): ([u32; 3], usize, String)| {
        Some(Note { location: Location { file, line, column }, topic: *TOPICS.get(topic)?, text })
    };
    Some(Derivative {
        kernels: kernels.iter().map(|text| text.parse().ok()).collect::<Option<_>>()?,
        plan,
        notes: notes.into_iter().map(note).collect::<Option<_>>()?,
    })
}
