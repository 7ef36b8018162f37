//! Carries a pointer that is chosen at run time as two integers: a tag that names its root, and its
//! distance from that root. Each use becomes a branch on the tag.

use std::collections::BTreeMap;

use kerngrad_ir::{
    AtomicOp, Builder, Constant, Function, Inst, Op, Predicate, QueueOp, Space, Type, Value,
};
use rustc_hash::FxHashMap;

use super::origins::{Origins, chosen_pointers};
use crate::query::{add_arm_yields, distance_from_root, is_undefined, is_zero, uncast};

const PART_TYPES: [Type; 2] = [Type::I32, Type::I64];

/// Spares the pointers of compare-and-swap loops, which branches would make hard to recognise.
pub(crate) fn root_pointers(f: &mut Function) -> bool {
    let is_swap = |&inst: &Inst| matches!(f[inst].op, Op::Atomic(AtomicOp::CompareExchange, _));
    let swaps = f.walk(f.body).into_iter().filter(is_swap);
    let spared = swaps.map(|inst| f.root(uncast(f, f[inst].args[0]))).collect();
    root_except(f, spared)
}

pub(crate) fn root_all_pointers(f: &mut Function) -> bool {
    root_except(f, Vec::new())
}

fn root_except(f: &mut Function, spared: Vec<Value>) -> bool {
    let mut rooter = Rooter { origins: chosen_pointers(f), spared, ..Rooter::default() };
    if rooter.origins.is_empty()
        || !f.walk(f.body).into_iter().any(|inst| rooter.chosen_operand(f, inst).is_some())
    {
        return false;
    }
    rooter.rewrite(f, Rooter::dispatch)
}

/// Lets `replace` stand in for each of `stores`, given the tag of the pointer that it stores and
/// that pointer's distance in bytes. `tags` has all their roots but null, whose tag is zero.
pub(super) fn rewrite_with_parts(
    f: &mut Function,
    mut tags: FxHashMap<Value, i64>,
    stores: &[Inst],
    replace: impl Fn(&mut Builder, Inst, [Value; 2]),
) -> bool {
    tags.extend(Space::ALL.iter().map(|&it| (f.constant(Constant::int(Type::Pointer(it), 0)), 0)));
    let mut rooter = Rooter { origins: chosen_pointers(f), tags, ..Rooter::default() };
    rooter.rewrite(f, |rooter, b, inst| {
        stores.contains(&inst).then(|| {
            let parts = rooter.split(b, b.f[inst].args[1], 1);
            replace(b, inst, parts);
            Vec::new()
        })
    })
}

#[derive(Default)]
struct Rooter {
    origins: BTreeMap<Value, Origins>,
    /// The chosen pointers whose uses stay as they are.
    spared: Vec<Value>,
    tags: FxHashMap<Value, i64>,
    /// The tag and distance of each chosen pointer.
    parts: FxHashMap<Value, [Value; 2]>,
}

impl Rooter {
    /// Gives every chosen pointer its parts, and offers each instruction to `rule`.
    fn rewrite(
        &mut self,
        f: &mut Function,
        rule: impl Fn(&Self, &mut Builder, Inst) -> Option<Vec<Value>>,
    ) -> bool {
        for &root in self.origins.values().flat_map(|origins| &origins.roots) {
            let next = self.tags.len() as i64;
            self.tags.entry(root).or_insert(next);
        }
        self.declare_carried(f);
        f.rewrite(|b, inst| {
            self.define_parts(b, inst);
            rule(self, b, inst)
        })
    }

    /// The position of an operand that needs a root, and the chosen pointer that it comes from.
    fn chosen_operand(&self, f: &Function, inst: Inst) -> Option<(usize, Value)> {
        let data = &f[inst];
        let count = match data.op {
            Op::CopyBytes(_) | Op::Compare(_) => 2,
            Op::Queue(QueueOp::Enqueue(_)) => data.args.len(),
            Op::CastSpace if f.ty(data.results[0]) == Type::Pointer(Space::Generic) => 0,
            Op::CastSpace | Op::PointerToInt => 1,
            ref op => op.accesses_memory().into(),
        };
        let mut roots = data.args[..count].iter().map(|&arg| f.root(uncast(f, arg))).enumerate();
        roots.find(|(_, root)| self.origins.contains_key(root) && !self.spared.contains(root))
    }

    /// Loops get their new values first, because their bodies use them.
    fn declare_carried(&mut self, f: &mut Function) {
        for inst in f.walk(f.body) {
            if !f[inst].op.is_loop() {
                continue;
            }
            for pointer in
                f.carried(inst).into_iter().filter(|c| self.origins.contains_key(&c.param))
            {
                let parts = PART_TYPES.map(|ty| {
                    let initial = f.undefined(ty);
                    f.add_carried(inst, initial)
                });
                self.parts.insert(
                    pointer.param,
                    name_parts(f, pointer.param, parts.map(|part| part.param)),
                );
                self.parts.insert(
                    pointer.result,
                    name_parts(f, pointer.result, parts.map(|part| part.result)),
                );
            }
        }
    }

    fn define_parts(&mut self, b: &mut Builder, inst: Inst) {
        for (i, chosen) in b.f[inst].results.clone().into_iter().enumerate() {
            if !self.origins.contains_key(&chosen) {
                continue;
            }
            let (args, regions) = (b.f[inst].args.clone(), b.f[inst].regions.clone());
            let unit = self.origins[&chosen].unit;
            let parts = match b.f[inst].op {
                Op::Select => {
                    let [x, y] = [args[1], args[2]].map(|option| self.split(b, option, unit));
                    [0, 1].map(|part| b.select(args[0], x[part], y[part]))
                }
                Op::If => {
                    let [x, y] = [regions[0], regions[1]].map(|arm| {
                        let option = b.f[arm].yields[i];
                        self.split(&mut b.at(arm), option, unit)
                    });
                    [0, 1].map(|part| add_arm_yields(b.f, inst, [x[part], y[part]]))
                }
                _ => self.connect_carried(b, inst, i),
            };
            self.parts.insert(chosen, name_parts(b.f, chosen, parts));
        }
    }

    fn connect_carried(&self, b: &mut Builder, inst: Inst, index: usize) -> [Value; 2] {
        let (body, pointer) = (b.f[inst].regions[0], b.f.carried(inst)[index]);
        let unit = self.origins[&pointer.param].unit;
        let initial = self.split(b, pointer.initial, unit);
        let next = self.split(&mut b.at(body), pointer.next, unit);
        for (part, param) in self.parts[&pointer.param].into_iter().enumerate() {
            b.f.set_next(inst, param, next[part]);
            let from_end = b.f[body].params.iter().rev().position(|&other| other == param);
            if let Some(slot) =
                from_end.and_then(|from_end| b.f[inst].args.iter_mut().nth_back(from_end))
            {
                *slot = initial[part];
            }
        }
        self.parts[&pointer.result]
    }

    /// The tag and distance of `pointer`, the latter in steps of `unit` bytes.
    fn split(&self, b: &mut Builder, pointer: Value, unit: u64) -> [Value; 2] {
        let (pointer, unit) = (uncast(b.f, pointer), unit.max(1));
        let root = b.f.root(pointer);
        if is_undefined(b.f, root) {
            return PART_TYPES.map(|ty| b.f.undefined(ty));
        }
        let own = distance_from_root(b, pointer, unit);
        let Some(&[tag, distance]) = self.parts.get(&root) else {
            return [b.int(Type::I32, self.tags[&root]), own];
        };
        let factor = b.int(Type::I64, (self.origins[&root].unit / unit) as i64);
        let inherited = b.mul(distance, factor);
        [tag, b.add(inherited, own)]
    }

    fn dispatch(&self, b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
        let (position, chosen) = self.chosen_operand(b.f, inst)?;
        let is_access = b.f[inst].op.accesses_memory();
        let mut roots: Vec<Value> = self.origins[&chosen].roots.iter().copied().collect();
        roots.retain(|&root| !(is_access && is_zero(b.f, root)));
        if roots.is_empty() {
            roots.push(b.f.undefined(b.ty(chosen)));
        }
        Some(self.branch_on_tag(b, inst, position, chosen, &roots))
    }

    fn branch_on_tag(
        &self,
        b: &mut Builder,
        inst: Inst,
        position: usize,
        chosen: Value,
        roots: &[Value],
    ) -> Vec<Value> {
        let [tag, distance] = self.parts[&chosen];
        if let &[root] = roots {
            let mut data = b.f[inst].clone();
            let (ty, start) =
                (b.ty(data.args[position]), b.offset(root, distance, self.origins[&chosen].unit));
            let pointer = b.rebase(uncast(b.f, data.args[position]), start, 1);
            data.args[position] =
                if b.ty(pointer) == ty { pointer } else { b.value(Op::CastSpace, &[pointer], ty) };
            let copy = b.inst(data.op, &data.args, &b.types(&data.results), &[]);
            return b.f[copy].results.clone();
        }
        let mut roots = roots.to_vec();
        roots.sort_by_key(|root| self.tags[root]);
        let (low, high) = roots.split_at(roots.len() / 2);
        let boundary = b.int(Type::I32, self.tags[&high[0]]);
        let is_low =
            b.compare(if high.len() == 1 { Predicate::Ne } else { Predicate::Lt }, tag, boundary);
        let arm =
            |roots| move |b: &mut Builder| self.branch_on_tag(b, inst, position, chosen, roots);
        b.if_else(is_low, arm(low), arm(high))
    }
}

fn name_parts(f: &mut Function, pointer: Value, parts: [Value; 2]) -> [Value; 2] {
    if let Some(name) = f[pointer].name.clone() {
        for (part, suffix) in parts.into_iter().zip(["tag", "at"]) {
            f[part].name = Some(format!("{name}_{suffix}").into());
        }
    }
    parts
}
