//! What each pointer variable is declared to point to.
//!
//! A pointer has the element type of the memory it comes from if all its sources agree and it moves
//! by whole elements. Otherwise it points to bytes. So C's aliasing rules hold for every access
//! that is written without a cast.

use kerngrad_ir::{Function, Inst, Layout, Op, Value};
use rustc_hash::FxHashMap;

use crate::memory::{BYTE, element};

pub struct Pointees(FxHashMap<Value, Layout>);

impl Pointees {
    pub fn of(f: &Function) -> Self {
        let roots = f.param_values().iter().copied().chain(f.variables());
        let declared = |root| Some((root, element(f.root_layout(root)?).clone()));
        let mut pointees = Self(roots.filter_map(declared).collect());
        let insts = f.walk(f.body);
        while insts.iter().fold(false, |changed, &inst| pointees.update(f, inst) | changed) {}
        pointees
    }

    pub fn get(&self, pointer: Value) -> &Layout {
        self.0.get(&pointer).unwrap_or(&BYTE)
    }

    fn update(&mut self, f: &Function, inst: Inst) -> bool {
        let data = &f[inst];
        let flows: Vec<(Value, Value)> = match data.op {
            Op::Offset { stride } => {
                let step = stride.wrapping_mul(f.as_int(data.args[1]).map_or(1, i64::unsigned_abs));
                if !step.is_multiple_of(self.get(data.args[0]).size()) {
                    return self.join(data.results[0], BYTE);
                }
                vec![(data.args[0], data.results[0])]
            }
            Op::IntToPointer => return self.join(data.results[0], BYTE),
            Op::Select => data.args[1..].iter().map(|&arg| (arg, data.results[0])).collect(),
            Op::If => {
                let arms = data.regions.iter().map(|&arm| f[arm].yields.iter().copied());
                arms.flat_map(|yields| yields.zip(data.results.iter().copied())).collect()
            }
            Op::For(_) | Op::Loop => f
                .carried(inst)
                .iter()
                .flat_map(|c| [(c.initial, c.param), (c.next, c.param), (c.param, c.result)])
                .collect(),
            _ => return false,
        };
        let mut changed = false;
        for (from, to) in flows {
            // A null or undefined pointer has no entry, so it agrees with every type.
            if let Some(layout) = self.0.get(&from) {
                changed |= self.join(to, layout.clone());
            }
        }
        changed
    }

    fn join(&mut self, pointer: Value, layout: Layout) -> bool {
        let joined = match self.0.get(&pointer) {
            Some(known) if *known == layout || *known == BYTE => return false,
            Some(_) => BYTE,
            None => layout,
        };
        self.0.insert(pointer, joined);
        true
    }
}
