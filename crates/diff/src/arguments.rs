//! Which of a kernel's arguments a derivative is taken of, and by.

use kerngrad_ir::*;

use crate::Request;
use crate::declared::has_flexible_floats;
use crate::memory::{Touch, redirect, touches, written_roots};

/// The floating-point buffers that the kernel reads.
pub fn default_wrt(kernel: &Function) -> Vec<usize> {
    float_buffers(kernel, |touch| touch.observes)
}

/// The floating-point buffers that the kernel writes.
pub fn default_of(kernel: &Function) -> Vec<usize> {
    float_buffers(kernel, |touch| touch.writes)
}

fn float_buffers(f: &Function, test: fn(&Touch) -> bool) -> Vec<usize> {
    let touched: Vec<Value> = touches(f).into_iter().filter(test).map(|touch| touch.root).collect();
    (0..f.params.len())
        .filter(|&index| touched.contains(&f.param_values()[index]))
        .filter(|&index| is_float_buffer(f, index))
        .filter(|&index| !f.stand_ins.iter().any(|it| it.position == index && it.is_hidden))
        .collect()
}

fn is_float_buffer(f: &Function, index: usize) -> bool {
    matches!(&f.params[index].kind, ParamKind::Buffer { element, .. } if element.has_float())
        && f.ty(f.param_values()[index]).space() != Some(Space::Local)
}

fn is_float_value(f: &Function, index: usize) -> bool {
    match &f.params[index].kind {
        ParamKind::Struct(layout) => {
            layout.has_float() && !layout.any_scalar(&|s| s == Scalar::F16)
        }
        _ => f.ty(f.param_values()[index]).is_float(),
    }
}

/// The request's `wrt` and `of`, with each buffer that is passed twice under its first name only.
/// Afterwards the kernel reaches every buffer through one `restrict` parameter.
pub(crate) fn resolve(f: &mut Function, request: &Request) -> Result<[Vec<Value>; 2], Diagnostic> {
    let aliased = request.aliases.iter().flat_map(|(later, first)| [later, first]);
    if let Some(index) =
        aliased.chain(&request.wrt).chain(&request.of).find(|&&i| i >= f.params.len())
    {
        return Err(Diagnostic::new(f.location, format!("`{}` has no parameter {index}", f.name)));
    }
    for &index in &request.wrt {
        check_differentiable(f, index, is_float_buffer(f, index) || is_float_value(f, index))?;
    }
    for &index in &request.of {
        check_differentiable(f, index, is_float_buffer(f, index))?;
    }
    for &(later, first) in &request.aliases {
        merge(f, later, first)?;
    }
    for param in &mut f.params {
        if let ParamKind::Buffer { restrict, .. } = &mut param.kind {
            *restrict = true;
        }
    }
    Ok([&request.wrt, &request.of].map(|indices| {
        let mut values = Vec::new();
        for &index in indices {
            let alias = request.aliases.iter().find(|(later, _)| *later == index);
            let value = f.param_values()[alias.map_or(index, |(_, first)| *first)];
            if !values.contains(&value) {
                values.push(value);
            }
        }
        values
    }))
}

fn check_differentiable(f: &Function, index: usize, holds_floats: bool) -> Result<(), Diagnostic> {
    let name = &f.params[index].name;

    if !holds_floats {
        return Err(Diagnostic::new(f.location, format!("`{name}` has no derivative")).with_help(
            "`of` takes buffers of floats; `wrt` takes those and floats passed by value",
        ));
    }
    if f.root_layout(f.param_values()[index]).is_some_and(has_flexible_floats) {
        let message = format!("`{name}` ends in an array of floats whose length is not declared");
        return Err(Diagnostic::new(f.location, message)
            .with_help("pass that array as a buffer of its own"));
    }

    Ok(())
}

fn merge(f: &mut Function, later: usize, first: usize) -> Result<(), Diagnostic> {
    let [from, to] = [later, first].map(|index| f.param_values()[index]);
    let is_written = written_roots(f).contains(&from);
    let is_buffer = |root| matches!(f.ty(root).space(), Some(Space::Global | Space::Constant));
    if !is_buffer(from) || !is_buffer(to) || is_written && f.ty(to).space() == Some(Space::Constant)
    {
        let [later, first] = [later, first].map(|index| &f.params[index].name);
        let message = format!("`{first}` and `{later}` cannot be one buffer");
        return Err(Diagnostic::new(f.location, message).with_help("pass a copy as one of them"));
    }
    redirect(f, from, to);
    if let ParamKind::Buffer { is_const, .. } = &mut f.params[first].kind {
        *is_const &= !is_written;
    }
    Ok(())
}

/// Refuses writes that cannot be kept from the caller's memory.
pub(crate) fn check_writes(f: &Function) -> Result<(), Diagnostic> {
    let is_hidden = |touch: &Touch| {
        touch.writes
            && f.param_index(touch.root).is_none()
            && !matches!(f.ty(touch.root).space(), Some(Space::Private | Space::Local))
    };
    touches(f).into_iter().find(is_hidden).map_or(Ok(()), |touch| {
 let message = "a kernel that writes memory whose address comes from memory or from an integer \
                       cannot be differentiated";
 Err(Diagnostic::new(f[touch.inst].location, message).with_help("write through a buffer parameter and an index"))
})
}
