//! What the source tells the trace for the sake of a faster or more readable kernel. No result
//! depends on it.

use crate::trace;

/// The numbers that the source spells out, which become constants and not arguments.
pub fn literals(numbers: &[f64]) {
    trace::with(|trace| {
        let new = Vec::from_iter(numbers.iter().filter(|it| !trace.literals.contains(it)));
        trace.literals.extend(new);
        Ok(())
    });
}

/// Names the field or argument that the next operation uses.
pub fn naming<T>(name: &'static str, operand: T) -> T {
    trace::with(|trace| Ok(trace.next_name.replace(name)));
    operand
}

/// Drops a name that was not taken.
pub fn unnaming<T>(result: T) -> T {
    trace::with(|trace| Ok(trace.next_name.take()));
    result
}

pub fn position() -> usize {
    trace::with(|trace| Ok(trace.graph.nodes.len())).unwrap_or_default()
}

/// Names the last value, if there is any from the position `start` on.
pub fn label(name: &'static str, start: usize) {
    trace::with(|trace| {
        let last = trace.graph.nodes.get_mut(start..).and_then(<[_]>::last_mut);
        Ok(last.map(|node| node.name.replace(name)))
    });
}
