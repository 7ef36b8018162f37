//! Copies of instructions within one function.

use rustc_hash::FxHashMap;

use crate::{Builder, Inst, Region, Value};

/// A substitution of values. What it does not mention stands for itself.
#[derive(Clone, Debug, Default)]
pub struct ValueMap(FxHashMap<Value, Value>);

impl ValueMap {
    /// Makes `new` stand for `old`, in place of whatever did.
    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.insert(old, new);
    }

    /// Pairs the two lists by position, as far as the shorter goes.
    pub fn insert_all(&mut self, old: &[Value], new: &[Value]) {
        self.0.extend(old.iter().copied().zip(new.iter().copied()));
    }

    /// Whether anything was inserted for `value`.
    pub fn contains(&self, value: Value) -> bool {
        self.0.contains_key(&value)
    }

    /// What stands for `value`. Substitutions do not chain: the answer is not looked up again.
    pub fn get(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    /// What stands for each of `values`.
    pub fn get_all(&self, values: &[Value]) -> Vec<Value> {
        values.iter().map(|&value| self.get(value)).collect()
    }

    /// Replaces each of `values` by what stands for it.
    pub fn apply(&self, values: &mut [Value]) {
        values.iter_mut().for_each(|value| *value = self.get(*value));
    }
}

impl Builder<'_> {
    /// Appends a deep copy of `inst` that reads its operands through `map`, and adds to `map` every
    /// value that the copy defines.
    pub fn copy(&mut self, inst: Inst, map: &mut ValueMap) -> Inst {
        let data = self.f[inst].clone();
        let regions = data.regions.iter().map(|&region| self.copy_region(region, map)).collect();
        let copy = self.f.add_inst(data.op, map.get_all(&data.args), regions, data.location);
        for old in data.results {
            let new = self.f.add_result(copy, self.ty(old));
            self.f[new].name = self.f[old].name.clone();
            map.insert(old, new);
        }
        self.append(copy);
        copy
    }

    /// Appends copies of the instructions of `region`, and returns what they yield.
    pub fn copy_contents(&mut self, region: Region, map: &mut ValueMap) -> Vec<Value> {
        for inst in self.f[region].insts.clone() {
            self.copy(inst, map);
        }
        map.get_all(&self.f[region].yields)
    }

    fn copy_region(&mut self, region: Region, map: &mut ValueMap) -> Region {
        let old_params = self.f[region].params.clone();
        self.region(&self.types(&old_params), |b, params| {
            for (&old, &new) in old_params.iter().zip(params) {
                b.f[new].name = b.f[old].name.clone();
                map.insert(old, new);
            }
            b.copy_contents(region, map)
        })
    }
}
