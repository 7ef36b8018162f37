//! Private memory becomes memory of the gang, with a copy for each lane.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::at_start;
use crate::memory::BYTE;
use crate::vector::gangs::Gangs;

/// A gang's copies must be within reach of a 32-bit index.
const MAX_BYTES: u64 = 1 << 25;

/// Returns the variables in which the lanes' copies are interleaved, so that an index on which they
/// agree gives consecutive addresses. In the others each lane has a block.
pub fn widen(f: &mut Function, gangs: Gangs) -> Result<FxHashSet<Value>, Diagnostic> {
    f.retain(f.body, &mut |f, inst| f[inst].op != Op::Forget);
    let (units, mut blocks) = (units(f), FxHashMap::default());
    let mut sizes = Vec::new();
    for value in f.variables() {
        let is_private = f.ty(value).space() == Some(Space::Private);
        let Some(variable) = f.as_variable(value).filter(|_| is_private) else { continue };
        let (size, align) = (variable.layout.size(), variable.align.max(1));
        if size > MAX_BYTES {
            let name = f[value].name.as_deref().unwrap_or_default();
            return Err(Diagnostic::new(f.location, format!("the private `{name}` is too large"))
                .with_help("keep it in a buffer; a work-item's array may have 32 MiB"));
        }
        let size = size.next_multiple_of(align);
        let layout = Layout::array(BYTE, size * u64::from(gangs.lanes));
        f[value].def = Def::Variable(Variable { align, ..Variable::new(layout) }.into());
        sizes.extend((!units.contains_key(&value)).then_some((value, size)));
    }
    let (body, rest) = (f.body, f[f.body].insts.clone());
    let lane = at_start(f, |b| {
        let lane = b.group(GroupQuery::SubGroupLocalId);
        blocks.extend(sizes.iter().map(|&(value, size)| (value, b.offset(value, lane, size))));
        lane
    });
    let start = f[body].insts[..f[body].insts.len() - rest.len()].to_vec();
    f[body].insts = rest;
    f.replace_uses(body, |value| blocks.get(&value).copied().unwrap_or(value));
    f[body].insts.splice(..0, start);
    f.rewrite(|b, inst| {
        let pointer = *b.f[inst].args.first().filter(|_| b.f[inst].op.accesses_memory())?;
        let address = b.f.address(pointer);
        let unit = *units.get(&address.root)?;
        let (slot, lanes) = (slot(b, &address, unit), b.int(Type::I32, gangs.lanes.into()));
        let row = b.mul(slot, lanes);
        let index = b.add(row, lane);
        b.f[inst].args[0] = b.offset(address.root, index, unit);
        None
    });
    Ok(units.into_keys().collect())
}

/// The private variables that are only ever accessed as arrays of numbers of one size, with that size.
fn units(f: &Function) -> FxHashMap<Value, u64> {
    let mut units = FxHashMap::<Value, Option<u64>>::default();
    for inst in f.walk(f.body) {
        let InstData { op, args, results, .. } = &f[inst];
        for (position, used) in f.uses(inst).enumerate() {
            if f.ty(used).space() != Some(Space::Private) || matches!(op, Op::Offset { .. }) {
                continue;
            }
            let address = f.address(used);
            let unit = match op {
                Op::Load(_) => Some(f.ty(results[0]).bytes()),
                Op::Store(_) if position == 0 => Some(f.ty(args[1]).bytes()),
                _ => None,
            };
            let unit = unit.filter(|&unit| steps_by(&address, unit));
            let known = units.entry(address.root).or_insert(unit);
            *known = known.filter(|_| *known == unit);
        }
    }
    units.retain(|&root, _| f.as_variable(root).is_some());
    units.into_iter().filter_map(|(root, unit)| Some((root, unit?))).collect()
}

pub fn steps_by(address: &Address, unit: u64) -> bool {
    let mut steps =
        address.terms.iter().map(|term| term.1).chain([address.constant.unsigned_abs()]);
    steps.all(|step| step.is_multiple_of(unit))
}

/// How many numbers of `unit` bytes lie before `address`, as `i32`.
pub fn slot(b: &mut Builder, address: &Address, unit: u64) -> Value {
    let first = b.int(Type::I32, address.constant / unit as i64);
    address.terms.iter().fold(first, |sum, &(index, stride)| {
        let mut index = b.convert(index, Scalar::I32);
        if stride != unit {
            let stride = b.int(Type::I32, (stride / unit) as i64);
            index = b.int_op(IntOp::WrappingMul, &[index, stride]);
        }
        if b.f.as_int(sum) == Some(0) { index } else { b.int_op(IntOp::WrappingAdd, &[sum, index]) }
    })
}
