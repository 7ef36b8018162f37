//! Which addresses are the same, and where else they could be computed.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::accumulate::memory::Repeatable;

/// Values with the same number are equal wherever both are computed.
pub struct Addresses<'a> {
    f: &'a Function,
    nesting: &'a Nesting,
    /// Each value's number, and the outermost region that has all that it is computed from.
    known: FxHashMap<Value, (Value, Region)>,
}

impl<'a> Addresses<'a> {
    pub fn of(f: &'a Function, nesting: &'a Nesting) -> Self {
        let (repeatable, mut numbers) = (Repeatable::of(f), FxHashMap::default());
        let mut this = Self { f, nesting, known: FxHashMap::default() };
        for inst in f.walk(f.body).into_iter().filter(|&inst| repeatable.contains(f, inst)) {
            let InstData { op, args, results, .. } = &f[inst];
            let &[result] = &results[..] else { continue };
            let (operands, regions): (Vec<Value>, Vec<Region>) =
                args.iter().map(|&arg| this.lookup(arg)).unzip();
            let number = *numbers.entry((op, f.ty(result), operands)).or_insert(result);
            let inner = |a, b| if nesting.encloses(a, b) { b } else { a };
            this.known.insert(result, (number, regions.into_iter().fold(f.body, inner)));
        }
        this
    }

    fn lookup(&self, value: Value) -> (Value, Region) {
        self.known.get(&value).copied().unwrap_or_else(|| (value, self.nesting.home(self.f, value)))
    }

    /// The number of a value, if it can be computed in `region`.
    pub fn number(&self, value: Value, region: Region) -> Option<Value> {
        let (number, needed) = self.lookup(value);
        self.nesting.encloses(needed, region).then_some(number)
    }

    /// The instructions to repeat, in order, to have `value` in `region`.
    pub fn recipe(&self, value: Value, region: Region) -> Vec<Inst> {
        let (mut pending, mut recipe) = (vec![value], Vec::new());
        while let Some(value) = pending.pop() {
            let is_at_hand = self.nesting.encloses(self.nesting.home(self.f, value), region);
            if let Some(inst) =
                self.f.producer(value).filter(|inst| !is_at_hand && !recipe.contains(inst))
            {
                recipe.push(inst);
                pending.extend(&self.f[inst].args);
            }
        }
        recipe.sort_by_key(|&inst| self.nesting.position(inst));
        recipe
    }
}
