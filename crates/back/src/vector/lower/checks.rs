//! The checked build: a test of the bounds before each access.

use kerngrad_ir::*;

use crate::memory::element;

/// A fault is `Op::Call(report)` with the offset, the size of the memory and that of an element.
pub fn insert(f: &mut Function, files: &[String]) -> Result<(), Diagnostic> {
    let sizes = Vec::from_iter(f.params.clone().into_iter().map(|param| {
        let (name, kind) = (format!("{}_bytes", param.name), ParamKind::Value { unsigned: true });
        f.add_param(Param { name, kind }, Type::I64)
    }));
    let mut unknown = None;
    f.rewrite(|b, inst| {
        let InstData { op, args, results, .. } = b.f[inst].clone();
        let pointer = *args.first().filter(|_| op.accesses_memory() && op != Op::Forget)?;
        let root = b.f.root(pointer);
        let (size, unit) = match (b.f.param_index(root), b.f.root_layout(root).cloned()) {
            (Some(index), Some(layout)) => (sizes[index], layout.size()),
            (None, Some(layout)) => {
                (b.int(Type::I64, layout.size() as i64), element(&layout).size())
            }
            _ => {
                unknown = unknown.or(Some(b.location));
                return None;
            }
        };
        let moved = b.ty(*results.first().or(args.get(1))?).bytes();
        let [moved, unit] = [moved, unit.max(1)].map(|bytes| b.int(Type::I64, bytes as i64));
        let offset = b.byte_offset(pointer);
        let (zero, last) = (b.zero(Type::I64), b.sub(size, moved));
        let (is_before, is_after) =
            (b.compare(Predicate::Lt, offset, zero), b.compare(Predicate::Lt, last, offset));
        let (is_outside, report) = (b.or(is_before, is_after), report(b, &op, root, files));
        b.when(is_outside, |b| _ = b.effect(Op::Call(report.into()), &[offset, size, unit]));
        None
    });
    unknown.map_or(Ok(()), |location| {
        Err(Diagnostic::new(location, "it is not known what this pointer points into")
            .with_help("index an argument or an array directly, or run without checks"))
    })
}

fn report(b: &Builder, op: &Op, root: Value, files: &[String]) -> String {
    let access = match op {
        Op::Load(_) => "a load from",
        Op::Store(_) => "a store to",
        _ => "an update of",
    };
    let Location { file, line, column } =
        if b.location.is_known() { b.location } else { b.f.location };
    let file = files.get(file as usize).map_or("?", String::as_str);
    let name = b.f[root].name.as_deref().unwrap_or("?");
    format!("{access} `{name}` is out of bounds\n --> {file}:{line}:{column}")
}
