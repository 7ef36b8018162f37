//! Turns private variables that are only accessed at fixed places into values.

mod slots;
mod survey;

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use kerngrad_ir::{Builder, Function, Inst, Op, Region, Type, Value};

use self::slots::Span;
use self::survey::{Promotion, accessed_type};
use crate::query::add_arm_yields;

pub(crate) fn promote(f: &mut Function) -> bool {
    let mut promoter = Promoter::default();
    for promotion in survey::promotions(f) {
        promoter.add(f, promotion);
    }
    if promoter.slots.is_empty() {
        return false;
    }
    promoter.find_targets(f, f.body);
    promoter.region(f, f.body);
    true
}

struct Slot {
    span: Span,
    name: Option<Arc<str>>,
    /// What it holds at the place that the walk has reached.
    value: Value,
}

#[derive(Default)]
struct Promoter {
    slots: Vec<Slot>,
    /// Each variable's slots, and whether some of it stays in memory.
    variables: SecondaryMap<Value, (Range<usize>, bool)>,
    /// The slots that each load, store or `Forget` touches, and the offset that it starts at.
    targets: SecondaryMap<Inst, (Range<usize>, i64)>,
    /// The slots that change somewhere inside each branch or loop.
    written: SecondaryMap<Inst, Vec<usize>>,
    loaded: SecondaryMap<Value, Option<Value>>,
}

impl Promoter {
    fn add(&mut self, f: &mut Function, promotion: Promotion) {
        let Promotion { variable, slots, is_flag, is_partial } = promotion;
        let first = self.slots.len();
        for (i, &span) in slots.iter().enumerate() {
            let name = match &f[variable].name {
                Some(name) if slots.len() > 1 => Some(format!("{name}{i}").into()),
                name => name.clone(),
            };
            let value = f.undefined(if is_flag { Type::BOOL } else { span.ty });
            self.slots.push(Slot { span, name, value });
        }
        self.variables[variable] = (first..self.slots.len(), is_partial);
    }

    /// Fills `targets` and `written`, and returns the slots that change in `region`.
    fn find_targets(&mut self, f: &Function, region: Region) -> Vec<usize> {
        let mut written = Vec::new();
        for &inst in &f[region].insts {
            if f[inst].op.has_regions() {
                let mut inside: Vec<usize> =
                    f[inst].regions.iter().flat_map(|&inner| self.find_targets(f, inner)).collect();
                inside.sort_unstable();
                inside.dedup();
                written.extend(&inside);
                self.written[inst] = inside;
            } else if let Some(target) = self.target(f, inst) {
                if !matches!(f[inst].op, Op::Load(_)) {
                    written.extend(target.0.clone());
                }
                self.targets[inst] = target;
            }
        }
        written
    }

    fn target(&self, f: &Function, inst: Inst) -> Option<(Range<usize>, i64)> {
        let address = f[inst].op.accesses_memory().then(|| f.address(f[inst].args[0]))?;
        let all = self.variables[address.root].0.clone();
        if f[inst].op == Op::Forget {
            return Some((all, 0));
        }
        let span = Span { offset: address.constant, ty: accessed_type(f, inst)? };
        let slots = address.terms.is_empty().then(|| &self.slots[all.clone()])?;
        let start = slots.partition_point(|slot| slot.span.end() <= span.offset);
        let end = slots.partition_point(|slot| slot.span.offset < span.end());
        Some((all.start + start..all.start + end, span.offset))
    }

    fn region(&mut self, f: &mut Function, region: Region) {
        for inst in std::mem::take(&mut f[region].insts) {
            self.update(&mut f[inst].args);
            let stays = match f[inst].op {
                Op::If => self.branch(f, inst),
                Op::For(_) | Op::Loop => self.repeat(f, inst),
                _ if self.targets[inst].0.is_empty() => true,
                _ => self.access(&mut Builder { location: f[inst].location, f, region }, inst),
            };
            if stays {
                f[region].insts.push(inst);
            }
        }
        self.update(&mut f[region].yields);
    }

    fn update(&self, values: &mut [Value]) {
        for value in values {
            *value = self.loaded[*value].unwrap_or(*value);
        }
    }

    fn set(&mut self, f: &mut Function, slot: usize, value: Value) {
        self.slots[slot].value = value;
        if let Some(name) = &self.slots[slot].name {
            Builder::new(f, f.body).named(name, value);
        }
    }

    fn branch(&mut self, f: &mut Function, inst: Inst) -> bool {
        let written = std::mem::take(&mut self.written[inst]);
        let before: Vec<Value> = written.iter().map(|&slot| self.slots[slot].value).collect();
        let [first, second] = [0, 1].map(|arm| -> Vec<Value> {
            self.region(f, f[inst].regions[arm]);
            let restore = |(&slot, &old): (&usize, &Value)| {
                std::mem::replace(&mut self.slots[slot].value, old)
            };
            written.iter().zip(&before).map(restore).collect()
        });
        for (i, &slot) in written.iter().enumerate() {
            let result = add_arm_yields(f, inst, [first[i], second[i]]);
            self.set(f, slot, result);
        }
        true
    }

    fn repeat(&mut self, f: &mut Function, inst: Inst) -> bool {
        let (written, body) = (std::mem::take(&mut self.written[inst]), f[inst].regions[0]);
        let (first_yield, first_result) = (f[body].yields.len(), f[inst].results.len());
        for &slot in &written {
            let carried = f.add_carried(inst, self.slots[slot].value);
            self.set(f, slot, carried.param);
        }
        self.region(f, body);
        for (i, &slot) in written.iter().enumerate() {
            f[body].yields[first_yield + i] = self.slots[slot].value;
            self.set(f, slot, f[inst].results[first_result + i]);
        }
        true
    }

    /// Carries out a load, store or `Forget` on the slots. Returns whether it must stay as well.
    fn access(&mut self, b: &mut Builder, inst: Inst) -> bool {
        let (slots, offset) = self.targets[inst].clone();
        match b.f[inst].op {
            Op::Load(_) => {
                let result = b.f[inst].results[0];
                self.loaded[result] = Some(self.load(b, slots, Span { offset, ty: b.ty(result) }));
                false
            }
            Op::Store(_) => {
                let value = b.f[inst].args[1];
                self.store(b, slots, Span { offset, ty: b.ty(value) }, value);
                false
            }
            _ => {
                for slot in &mut self.slots[slots] {
                    slot.value = b.f.undefined(b.ty(slot.value));
                }
                self.variables[b.f[inst].args[0]].1
            }
        }
    }

    fn load(&self, b: &mut Builder, slots: Range<usize>, span: Span) -> Value {
        match &self.slots[slots] {
            [slot] => slot.span.read(b, slot.value, span),
            pieces => {
                let vector = b.construct(&pieces.iter().map(|slot| slot.value).collect::<Vec<_>>());
                b.bitcast(vector, span.ty)
            }
        }
    }

    fn store(&mut self, b: &mut Builder, slots: Range<usize>, span: Span, value: Value) {
        let Slot { span: first, value: old, .. } = self.slots[slots.start];
        let values = if slots.len() == 1 {
            vec![first.write(b, old, span, value)]
        } else {
            let vector = b.bitcast(value, first.ty.with_lanes(slots.len() as u8));
            b.lanes(vector)
        };
        for (slot, value) in slots.zip(values) {
            self.set(b.f, slot, value);
        }
    }
}
