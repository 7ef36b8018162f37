//! Orders an adjoint's work so that it finishes one field before it starts the next.
//!
//! It is built neighbour by neighbour, which keeps the totals of all fields alive throughout.

use kerngrad_ir::Op;
use rustc_hash::FxHashMap;

use crate::lower::SiteFunction;

/// Each instruction goes with the first field that needs it, so operands still precede their uses.
pub(super) fn by_field(mut function: SiteFunction) -> SiteFunction {
    let (region, f) = (function.body.body, &mut function.body);
    // The sweeps that comments name will be interleaved.
    f.retain(region, &mut |f, inst| !matches!(f[inst].op, Op::Comment(_)));
    if !f.walk(region).into_iter().all(|inst| f[inst].op.is_pure() || f[inst].op.has_regions()) {
        return function;
    }
    let mut first_fields = FxHashMap::default();
    let need = |fields: &mut FxHashMap<_, usize>, value, field: usize| {
        fields.entry(value).and_modify(|first| *first = field.min(*first)).or_insert(field);
    };
    for (output, &value) in function.outputs.iter().zip(&f[region].yields) {
        need(&mut first_fields, value, output.field);
    }
    let mut turns = FxHashMap::default();
    for &inst in f[region].insts.iter().rev() {
        let fields = f[inst].results.iter().filter_map(|result| first_fields.get(result));
        let field = fields.copied().min().unwrap_or(usize::MAX);
        for value in f.walk_from(&[inst]).into_iter().flat_map(|inner| f.uses(inner)) {
            need(&mut first_fields, value, field);
        }
        turns.insert(inst, field);
    }
    f[region].insts.sort_by_key(|inst| turns[inst]);
    function
}
