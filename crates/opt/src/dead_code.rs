//! Removes what nothing observable depends on.

use cranelift_entity::{EntitySet, SecondaryMap};
use kerngrad_ir::{Def, Function, Inst, Op, Region, Space, Value};

/// Everything is dead until an effect or a result of the function is found to need it, so values
/// that only feed themselves around a loop go too. Loops are taken to end.
pub(crate) fn sweep(f: &mut Function) -> bool {
    let mut liveness = Liveness::default();
    liveness.survey(f, f.body, None);
    liveness.need_all(f, &f[f.body].yields);
    liveness.propagate(f);
    liveness.prune(f, f.body)
}

#[derive(Default)]
struct Liveness {
    /// The instruction around each instruction.
    owners: SecondaryMap<Inst, Option<Inst>>,
    /// For a result or carried parameter of a branch or loop: that instruction, and which result.
    slots: SecondaryMap<Value, Option<(Inst, usize)>>,
    /// The writes to each variable that is not yet known to be read.
    unread_writes: SecondaryMap<Value, Vec<Inst>>,
    insts: EntitySet<Inst>,
    values: EntitySet<Value>,
    pending_insts: Vec<Inst>,
    pending_values: Vec<Value>,
}

impl Liveness {
    fn survey(&mut self, f: &Function, region: Region, owner: Option<Inst>) {
        for &inst in &f[region].insts {
            let data = &f[inst];
            self.owners[inst] = owner;
            for &inner in &data.regions {
                self.survey(f, inner, Some(inst));
                let params = &f[inner].params;
                let carried = &params[params.len().saturating_sub(data.results.len())..];
                for (index, &value) in
                    carried.iter().enumerate().chain(data.results.iter().enumerate())
                {
                    self.slots[value] = Some((inst, index));
                }
            }
            if let Some(variable) = written_variable(f, inst) {
                self.unread_writes[variable].push(inst);
            } else if data.op.effects().observable && !matches!(data.op, Op::Comment(_)) {
                self.pending_insts.push(inst);
            }
        }
    }

    fn propagate(&mut self, f: &Function) {
        loop {
            if let Some(value) = self.pending_values.pop() {
                self.mark_value(f, value);
            } else if let Some(inst) = self.pending_insts.pop() {
                self.mark_inst(f, inst);
            } else {
                return;
            }
        }
    }

    /// Needs a value for more than an address to write to.
    fn need(&mut self, f: &Function, value: Value) {
        self.pending_values.push(value);
        if f.ty(value).is_pointer() {
            self.pending_insts.append(&mut self.unread_writes[f.root(value)]);
        }
    }

    fn need_all(&mut self, f: &Function, values: &[Value]) {
        for &value in values {
            self.need(f, value);
        }
    }

    fn mark_inst(&mut self, f: &Function, inst: Inst) {
        if !self.insts.insert(inst) {
            return;
        }
        self.pending_insts.extend(self.owners[inst]);
        let data = &f[inst];
        match data.op {
            Op::For(_) => self.need_all(f, &data.args[..3]),
            Op::Loop => self.need(f, f[data.regions[0]].yields[0]),
            Op::Offset { .. } | Op::Store(_) | Op::CopyBytes(_) | Op::FillBytes(_) | Op::Forget => {
                self.pending_values.push(data.args[0]);
                self.need_all(f, &data.args[1..]);
                if is_volatile(&data.op) {
                    self.need(f, data.args[0]);
                }
            }
            _ => self.need_all(f, &data.args),
        }
    }

    fn mark_value(&mut self, f: &Function, value: Value) {
        if !self.values.insert(value) {
            return;
        }
        let Some((inst, index)) = self.slots[value] else {
            return self.pending_insts.extend(f.producer(value));
        };
        self.pending_insts.push(inst);
        let data = &f[inst];
        let slot = |values: &[Value]| values[values.len() - data.results.len() + index];
        for &region in &data.regions {
            self.need(f, slot(&f[region].yields));
        }
        if data.op.is_loop() {
            self.pending_values.push(data.results[index]);
            // A `Loop` runs at least once, so only its parameter can see the initial value.
            if matches!(data.op, Op::For(_)) || matches!(f[value].def, Def::Param(_)) {
                self.pending_values.push(slot(&f[data.regions[0]].params));
                self.need(f, slot(&data.args));
            }
        }
    }

    fn prune(&self, f: &mut Function, region: Region) -> bool {
        let mut insts = std::mem::take(&mut f[region].insts);
        let before = insts.len();
        insts.retain(|&inst| self.insts.contains(inst) || matches!(f[inst].op, Op::Comment(_)));
        let mut changed = insts.len() < before;
        for &inst in &insts {
            if f[inst].op.has_regions() {
                changed |= self.prune_slots(f, inst);
                for inner in f[inst].regions.clone() {
                    changed |= self.prune(f, inner);
                }
            }
        }
        f[region].insts = insts;
        changed
    }

    fn prune_slots(&self, f: &mut Function, inst: Inst) -> bool {
        let live: Vec<bool> =
            f[inst].results.iter().map(|&value| self.values.contains(value)).collect();
        let keep_live = |values: &mut Vec<Value>| {
            let mut keep = std::iter::repeat_n(&true, values.len() - live.len()).chain(&live);
            values.retain(|_| keep.next() == Some(&true));
        };
        if f[inst].op.is_loop() {
            let (body, first) = (f[inst].regions[0], f[inst].args.len() - live.len());
            for (i, carried) in f.carried(inst).into_iter().enumerate() {
                if !self.values.contains(carried.param) {
                    f[inst].args[first + i] = f.undefined(f.ty(carried.param));
                }
            }
            keep_live(&mut f[inst].args);
            keep_live(&mut f[body].params);
        }
        for region in f[inst].regions.clone() {
            keep_live(&mut f[region].yields);
        }
        keep_live(&mut f[inst].results);
        live.contains(&false)
    }
}

fn is_volatile(op: &Op) -> bool {
    matches!(op, Op::Store(access) | Op::CopyBytes(access) | Op::FillBytes(access) if access.volatile)
}

/// The variable that `inst` only writes to, if nothing outside the function can read it.
fn written_variable(f: &Function, inst: Inst) -> Option<Value> {
    let data = &f[inst];
    let only_writes =
        matches!(data.op, Op::Store(_) | Op::CopyBytes(_) | Op::FillBytes(_) | Op::Forget);
    let root = (only_writes && !is_volatile(&data.op)).then(|| f.root(data.args[0]))?;
    f.as_variable(root)?;
    let space = f.ty(root).space()?;
    (space == Space::Private || (space == Space::Local && f.is_kernel)).then_some(root)
}
