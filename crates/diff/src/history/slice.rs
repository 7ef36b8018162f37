//! Slices: the part of the primal that must run again to give some of its values.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use super::primal::Primal;
use crate::prepare::controls;

/// The primal code that a slice may take from.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// The instructions of a region; its parameters are inputs.
    Region(Region),
    /// One whole loop.
    Loop(Inst),
}

#[derive(Default)]
pub(super) struct Slice {
    values: FxHashSet<Value>,
    pub insts: FxHashSet<Inst>,
    /// What the slice uses and does not compute.
    pub inputs: Vec<Value>,
}

impl Slice {
    /// The slice that gives `values` and runs `effects`, taking the `given` values as inputs.
    /// There is none if it would have to repeat what cannot be repeated.
    pub fn of(
        f: &Function,
        primal: &Primal,
        extent: Extent,
        values: &[Value],
        effects: &[Inst],
        given: &[Value],
    ) -> Option<Self> {
        let (region, only) = match extent {
            Extent::Region(region) => (region, None),
            Extent::Loop(inst) => (primal.nesting.parent(inst), Some(inst)),
        };
        let slice = Self::default();
        let mut search = Search { f, primal, region, only, slice, pending: values.to_vec() };
        for &inst in effects {
            search.include(inst);
        }
        let mut seen = FxHashSet::default();
        while let Some(value) = search.pending.pop() {
            if seen.insert(value) {
                match search.source(value).filter(|_| !given.contains(&value)) {
                    Some(inst) => search.compute(value, inst)?,
                    None => search.slice.inputs.push(value),
                }
            }
        }
        Some(search.slice)
    }

    /// Appends the part of `insts` that is in the slice, and adds what it defines to `map`.
    pub fn copy(&self, b: &mut Builder, insts: &[Inst], map: &mut ValueMap) {
        for &inst in insts.iter().filter(|inst| self.insts.contains(inst)) {
            if b.f[inst].op.has_regions() {
                self.copy_control(b, inst, map);
            } else {
                b.copy(inst, map);
            }
        }
    }

    /// Appends an `If` or a loop with only the results that the slice has.
    pub fn copy_control(&self, b: &mut Builder, inst: Inst, map: &mut ValueMap) -> Inst {
        let InstData { op, args, results, regions, location } = b.f[inst].clone();
        // Operands, parameters and yields all end with one entry for each result.
        let narrow = |values: &[Value]| -> Vec<Value> {
            let (fixed, each) = values.split_at(values.len() - results.len());
            let kept = each.iter().zip(&results).filter(|(_, result)| self.values.contains(result));
            fixed.iter().chain(kept.map(|(value, _)| value)).copied().collect()
        };
        let if_carried =
            |values: &[Value]| if op.is_loop() { narrow(values) } else { values.to_vec() };
        let copies = (regions.into_iter())
            .map(|region| {
                let RegionData { params, insts, yields } = b.f[region].clone();
                let params = if_carried(&params);
                b.region(&b.types(&params), |b, copies| {
                    stand_for(b.f, &params, copies, map);
                    self.copy(b, &insts, map);
                    map.get_all(&narrow(&yields))
                })
            })
            .collect();
        let copy = b.f.add_inst(op.clone(), map.get_all(&if_carried(&args)), copies, location);
        let wanted = narrow(&results);
        let copies: Vec<Value> =
            b.types(&wanted).into_iter().map(|ty| b.f.add_result(copy, ty)).collect();
        stand_for(b.f, &wanted, &copies, map);
        b.append(copy);
        copy
    }
}

fn stand_for(f: &mut Function, originals: &[Value], copies: &[Value], map: &mut ValueMap) {
    map.insert_all(originals, copies);
    for (&original, &copy) in originals.iter().zip(copies) {
        f[copy].name = f[original].name.clone();
    }
}

struct Search<'a> {
    f: &'a Function,
    primal: &'a Primal<'a>,
    region: Region,
    only: Option<Inst>,
    slice: Slice,
    pending: Vec<Value>,
}

impl Search<'_> {
    /// The instruction that defines `value`, as a result or a parameter, if it is within the extent.
    fn source(&self, value: Value) -> Option<Inst> {
        let nesting = &self.primal.nesting;
        let home = self.primal.home(value)?;
        let inst = self.f.producer(value).or_else(|| nesting.owner(home))?;
        let mut outwards = std::iter::once(inst).chain(nesting.ancestors(nesting.parent(inst)));
        let outermost = outwards.find(|&outer| nesting.parent(outer) == self.region)?;
        self.only.is_none_or(|only| only == outermost).then_some(inst)
    }

    /// Takes in an instruction and those around it, with what decides whether they run.
    fn include(&mut self, inst: Inst) {
        if !self.slice.insts.insert(inst) {
            return;
        }
        self.pending.extend(controls(self.f, inst));
        let parent = self.primal.nesting.parent(inst);
        if let Some(owner) = self.primal.nesting.owner(parent).filter(|_| parent != self.region) {
            self.include(owner);
        }
    }

    fn compute(&mut self, value: Value, inst: Inst) -> Option<()> {
        let f = self.f;
        match f[inst].op {
            Op::If => self.pending.extend(yields_for(f, inst, value)),
            Op::For(_) | Op::Loop => {
                let is_it = |carried: &Carried| carried.param == value || carried.result == value;
                if let Some(carried) = f.carried(inst).into_iter().find(is_it) {
                    self.pending.extend([carried.initial, carried.next]);
                    self.slice.values.insert(carried.result);
                }
            }
            _ if self.primal.can_repeat(f, inst, self.region) => {}
            _ => return None,
        }
        self.slice.values.insert(value);
        self.include(inst);
        Some(())
    }
}

/// What each arm of an `If` yields for one of its results.
pub(super) fn yields_for(f: &Function, inst: Inst, result: Value) -> [Value; 2] {
    let position = f[inst].results.iter().position(|&other| other == result);
    [0, 1].map(|arm| f[f[inst].regions[arm]].yields[position.expect("it is a result")])
}
