//! Turns small private arrays with run-time indices into values.
//!
//! A loop that overwrites memory cannot be replayed, but one that carries values can. Each access
//! becomes a choice among all the elements, which is slow, so this is a last resort.

use kerngrad_ir::*;

use crate::memory::{Touch, accessed_type, only_scalar, touches};

/// Checkpoints hold about a hundred copies of what a loop carries.
const MAX_BYTES: u64 = 128;

/// Returns whether there were any such arrays.
pub(crate) fn private_arrays(f: &mut Function) -> bool {
    let touches = touches(f);
    let mut arrays = f.variables();
    arrays.retain(|&root| has_only_elements(f, root, &touches));
    let changed = f.rewrite(|b, inst| {
        let ty = accessed_type(b.f, inst)?;
        let InstData { args, .. } = b.f[inst].clone();
        let address = b.f.address(args[0]);
        if !arrays.contains(&address.root) || address.terms.is_empty() {
            return None;
        }
        let (wanted, size) = (b.byte_offset(args[0]), b.f.root_layout(address.root)?.size());
        let mut found = b.zero(ty);
        for offset in (0..size as i64).step_by(ty.align() as usize) {
            let (place, own) = (b.offset_bytes(address.root, offset), b.int(Type::I64, offset));
            let (is_it, element) = (b.compare(Predicate::Eq, wanted, own), b.load(place, ty));
            match args.get(1) {
                Some(&stored) => {
                    let element = b.select(is_it, stored, element);
                    b.store(place, element);
                }
                None => found = b.select(is_it, element, found),
            }
        }
        Some(vec![found; b.f[inst].results.len()])
    });
    if changed {
        kerngrad_opt::simplify(f);
    }
    changed
}

/// Whether `root` is small and private, and each access is to one of its aligned, equal elements.
fn has_only_elements(f: &Function, root: Value, touches: &[Touch]) -> bool {
    let own = touches.iter().filter(|touch| touch.root == root && f[touch.inst].op != Op::Forget);
    let mut types = own.map(|touch| match f[touch.inst].op {
        Op::Load(access) | Op::Store(access) if !access.volatile => {
            accessed_type(f, touch.inst).filter(|ty| access.align >= ty.align())
        }
        _ => None,
    });
    let (Some(Some(ty)), Some(layout)) = (types.next(), f.root_layout(root)) else { return false };
    f.ty(root).space() == Some(Space::Private)
        && layout.size() <= MAX_BYTES
        && layout.size().is_multiple_of(ty.align())
        && ty.scalar().is_some_and(|scalar| only_scalar(layout) == Some(scalar))
        && types.all(|other| other == Some(ty))
}
