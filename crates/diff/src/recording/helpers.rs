//! Kernels that only move data. Each takes the number of elements last, and needs a work-item for
//! each of them.

use kerngrad_ir::*;

use crate::interface::{Interface, add_buffer};
use crate::schedule::{add_element, for_each_index};

/// `add(terms, sums, count)` adds the floats of each element.
pub fn addition(element: &Layout) -> Function {
    let mut kernel = Function::new("add", true);
    let buffers = [("terms", true), ("sums", false)].map(|(name, is_const)| {
        add_buffer(&mut kernel, name, Space::Global, element.clone(), is_const)
    });
    for_each_element(kernel, |b, index| add_element(b, buffers, index, element))
}

/// `fill(buffer, words…, count)` stores the words in each element.
pub fn filling(word: Scalar, words: usize) -> Function {
    let mut kernel = Function::new("fill", true);
    let buffer = add_buffer(&mut kernel, "buffer", Space::Global, Layout::of(word.into()), false);
    let pattern = Vec::from_iter((0..words).map(|at| {
        let kind = ParamKind::Value { unsigned: true };
        kernel.add_param(Param { name: format!("word_{at}"), kind }, word.into())
    }));
    for_each_element(kernel, |b, index| {
        let element = b.offset(buffer, index, word.bytes() * words as u64);
        for (at, &value) in (0..).zip(&pattern) {
            let place = b.offset_bytes(element, at * word.bytes() as i64);
            b.store(place, value);
        }
    })
}

fn for_each_element(mut kernel: Function, visit: impl FnOnce(&mut Builder, Value)) -> Function {
    for_each_index(&mut kernel, &mut Interface::default(), 0.into(), visit);
    kerngrad_opt::simplify(&mut kernel);
    kernel
}
