//! Which bytes of each root hold floats.
//!
//! Memory is taken to repeat with the period of its elements, so a place is an offset modulo that
//! period. Floats are where `wrt` and `of` declare them, and wherever one is read or written.

use std::collections::BTreeSet;
use std::ops::Range;

use kerngrad_ir::{Address, Def, Function, Inst, Layout, Op, Region, Scalar, Type, Value};
use rustc_hash::FxHashMap;

use super::Activity;
use super::affine::Scaled;
use super::links::is_root;
use crate::memory::accessed_type;

/// Longer periods are folded to the shortest, which may put floats where there are none.
const MAX_PERIOD: u64 = 1 << 16;
/// Every period has room for a `double`.
const MIN_PERIOD: u64 = 8;

pub struct Contents {
    floats: FxHashMap<Value, BTreeSet<(u64, Scalar)>>,
    /// The values that the index takes, for each counted loop with constant bounds.
    counted: FxHashMap<Region, Range<i64>>,
    suspects: Activity,
}

impl Contents {
    /// Surveys the roots that are active in `suspects`.
    pub fn of(f: &Function, suspects: Activity, declared: &[Value]) -> Self {
        let insts = f.walk(f.body);
        let counted = insts.iter().filter(|&&inst| matches!(f[inst].op, Op::For(_)));
        let counted = counted.filter_map(|&inst| {
            Some((f[inst].regions[0], f.as_int(f[inst].args[0])?..f.as_int(f[inst].args[1])?))
        });
        let mut contents =
            Self { floats: Default::default(), counted: counted.collect(), suspects };
        for &root in declared {
            contents.add_declared(f, root);
        }
        for inst in insts {
            contents.add_accessed(f, inst);
        }
        contents
    }

    /// What would be active if integers had derivatives.
    pub fn suspects(&self) -> &Activity {
        &self.suspects
    }

    fn add_declared(&mut self, f: &Function, root: Value) {
        let Some(layout) = f.root_layout(root).filter(|_| self.suspects.is_active(root)) else {
            return;
        };
        let (layout, period) = (layout.element(), period(f, root));
        if layout.size() == 0 || layout.size() > MAX_PERIOD {
            return;
        }
        let floats = self.floats.entry(root).or_default();
        for leaf in layout.leaves() {
            let Some(scalar) = leaf.ty.scalar().filter(|scalar| scalar.is_float()) else {
                continue;
            };
            let starts = (0..period).step_by(layout.size() as usize);
            floats.extend(starts.map(|start| ((start + leaf.offset) % period, scalar)));
        }
    }

    fn add_accessed(&mut self, f: &Function, inst: Inst) {
        let Some(Type::Number(scalar, lanes)) = accessed_type(f, inst) else { return };
        let root = f.root(f[inst].args[0]);
        if !scalar.is_float() || !self.suspects.is_active(root) || !is_root(f, root) {
            return;
        }
        let (starts, period) = (self.starts(f, inst), period(f, root));
        let floats = self.floats.entry(root).or_default();
        for lane in 0..u64::from(lanes) {
            floats.extend(starts.iter().map(|at| ((at + lane * scalar.bytes()) % period, scalar)));
        }
    }

    /// The floats that an access may touch, each with its offset from the access's address.
    pub fn under(&self, f: &Function, inst: Inst) -> BTreeSet<(i64, Scalar)> {
        let Some(ty) = accessed_type(f, inst) else { return BTreeSet::new() };
        let root = f.root(f[inst].args[0]);
        let Some(floats) = self.floats.get(&root) else { return BTreeSet::new() };
        let (starts, period) = (self.starts(f, inst), period(f, root) as i64);
        let mut found = BTreeSet::new();
        for scalar in [Scalar::F16, Scalar::F32, Scalar::F64] {
            for offset in 1 - scalar.bytes() as i64..ty.bytes() as i64 {
                let place = |&start: &u64| (start as i64 + offset).rem_euclid(period) as u64;
                if starts.iter().any(|start| floats.contains(&(place(start), scalar))) {
                    found.insert((offset, scalar));
                }
            }
        }
        found
    }

    /// The kinds of float in a root.
    pub fn scalars(&self, root: Value) -> BTreeSet<Scalar> {
        self.floats.get(&root).into_iter().flatten().map(|&(_, scalar)| scalar).collect()
    }

    /// The places where an access may start.
    fn starts(&self, f: &Function, inst: Inst) -> BTreeSet<u64> {
        let address = f.address(f[inst].args[0]);
        let period = period(f, address.root);
        let wrap = |offset: i128| offset.rem_euclid(period.into()) as u64;
        let ty = accessed_type(f, inst).unwrap_or(Type::I8);
        let fields =
            f.root_layout(address.root).map(|layout| array_fields(layout, address.constant, ty));
        let mut fields: Vec<_> =
            fields.into_iter().flatten().map(|field| (field, BTreeSet::from([0]))).collect();
        let mut starts = BTreeSet::from([wrap(address.constant.into())]);
        for &(index, stride) in &address.terms {
            let Scaled { index, stride: step, constant } = Scaled::of(f, index, stride);
            let field =
                fields.iter_mut().rfind(|(field, _)| stride < field.start.abs_diff(field.end));
            let indices = match (self.range(f, index), field) {
                (Some(range), _) => range,
                (None, Some((field, offsets))) => {
                    *offsets = roam(offsets, stride as i64, field);
                    continue;
                }
                (None, None) => {
                    within_variable(f, &address, step, constant).unwrap_or(0..period as i64)
                }
            };
            let steps = indices.take(period as usize);
            let steps =
                steps.map(|i| wrap(i128::from(i) * i128::from(step) + i128::from(constant)));
            starts = sums(&starts, &steps.collect(), period);
        }
        for (_, offsets) in fields {
            starts = sums(
                &starts,
                &offsets.into_iter().map(|offset| wrap(offset.into())).collect(),
                period,
            );
        }
        aligned(starts, alignment(f, inst, ty))
    }

    fn range(&self, f: &Function, index: Value) -> Option<Range<i64>> {
        let Def::Param(body) = f[index].def else { return None };
        let range = self.counted.get(&body).filter(|_| f[body].params[0] == index)?;
        (0 <= range.start && range.start < range.end).then(|| range.clone())
    }
}

/// The indices that keep an address with one index inside its variable. A pointer chosen at run time
/// moves in steps that need not divide the period.
fn within_variable(
    f: &Function,
    address: &Address,
    step: i64,
    constant: i64,
) -> Option<Range<i64>> {
    let size = i64::try_from(f.as_variable(address.root)?.layout.size()).ok()?;
    let first = address.constant.checked_add(constant)?;
    let is_simple = address.terms.len() == 1 && step > 0 && (0..size).contains(&first);
    is_simple.then(|| -(first / step)..(size - 1 - first) / step + 1)
}

fn period(f: &Function, root: Value) -> u64 {
    let size = f.root_layout(root).map_or(0, |layout| layout.element().size());
    let mut multiples = (1..=MIN_PERIOD).map(|count| size.saturating_mul(count));
    let period = multiples.find(|period| period % MIN_PERIOD == 0);
    period.filter(|period| (1..=MAX_PERIOD).contains(period)).unwrap_or(MIN_PERIOD)
}

/// The array members around `offset`, from the outside in, as bytes from `offset`. C keeps an index
/// inside its array, but an integer at the very start may be walking the whole struct, word by word.
fn array_fields(layout: &Layout, offset: i64, ty: Type) -> Vec<Range<i64>> {
    let mut layout = layout.element();
    let mut offset = offset.checked_rem_euclid(layout.size() as i64).unwrap_or(0) as u64;
    let mut fields = Vec::new();
    if layout.size() > MAX_PERIOD || (offset == 0 && !ty.is_float()) {
        return fields;
    }
    while let Layout::Struct(members) = layout
        && !members.is_union
        && let Some(field) = members.fields.iter().rfind(|field| field.offset <= offset)
        && offset - field.offset < field.layout.size()
        && field.layout.any_scalar(&|scalar| scalar.is_float() == ty.is_float())
    {
        offset -= field.offset;
        if let Layout::Array(..) = field.layout {
            fields.push(-(offset as i64)..(field.layout.size() - offset) as i64);
        }
        layout = field.layout.element();
        offset %= layout.size();
    }
    fields
}

/// The offsets in `field` that are whole strides away from one of `offsets`.
fn roam(offsets: &BTreeSet<i64>, stride: i64, field: &Range<i64>) -> BTreeSet<i64> {
    let stride = stride.max(1);
    let phases: BTreeSet<i64> = offsets.iter().map(|offset| offset.rem_euclid(stride)).collect();
    field.clone().filter(|offset| phases.contains(&offset.rem_euclid(stride))).collect()
}

fn sums(first: &BTreeSet<u64>, second: &BTreeSet<u64>, period: u64) -> BTreeSet<u64> {
    first.iter().flat_map(|a| second.iter().map(move |b| (a + b) % period)).collect()
}

fn alignment(f: &Function, inst: Inst, ty: Type) -> u64 {
    let lane = ty.element().bytes();
    match f[inst].op {
        Op::Load(access) | Op::Store(access) => access.align.clamp(1, lane),
        _ => lane,
    }
}

/// Drops the places that arithmetic on bytes seems to reach, but that the access cannot be at.
fn aligned(starts: BTreeSet<u64>, align: u64) -> BTreeSet<u64> {
    let fitting: BTreeSet<u64> =
        starts.iter().copied().filter(|start| start % align == 0).collect();
    if fitting.is_empty() { starts } else { fitting }
}
