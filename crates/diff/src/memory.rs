//! Who reads and writes which memory.

use kerngrad_ir::analysis::Roots;
use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edit::{for_each, uses_in};

/// One instruction's access to the memory behind one root.
#[derive(Clone, Copy)]
pub(crate) struct Touch {
    pub inst: Inst,
    pub root: Value,
    /// Something depends on what it finds there: an update with an unused result does not observe.
    pub observes: bool,
    pub writes: bool,
}

/// The accesses of the body, in program order.
pub(crate) fn touches(f: &Function) -> Vec<Touch> {
    let used: FxHashSet<Value> = uses_in(f, f.body).into_iter().collect();
    let mut touches = Vec::new();
    for inst in f.walk(f.body) {
        let InstData { op, args, results, .. } = &f[inst];
        if !op.accesses_memory() && !matches!(op, Op::Image(_)) {
            continue;
        }
        let Effects { reads, writes, .. } = op.effects();
        let observes = reads && results.iter().any(|result| used.contains(result));
        touches.push(Touch { inst, root: f.root(args[0]), observes, writes });
        if let Op::CopyBytes(_) = op {
            touches.push(Touch { inst, root: f.root(args[1]), observes: true, writes: false });
        }
    }
    touches
}

/// Some touches, to be looked up by the memory that they may reach.
#[derive(Default)]
pub(crate) struct ByRoot<'a> {
    roots: Roots,
    touches: FxHashMap<Value, Vec<&'a Touch>>,
}

impl<'a> ByRoot<'a> {
    pub fn of(f: &Function, touches: impl Iterator<Item = &'a Touch>) -> Self {
        let mut this = Self::default();
        for touch in touches {
            this.roots.insert(f, touch.root);
            this.touches.entry(touch.root).or_default().push(touch);
        }
        this
    }

    /// Whether any may reach the memory of `root`.
    pub fn may_reach(&self, f: &Function, root: Value) -> bool {
        self.lists(f, root).next().is_some()
    }

    /// Whether one work-item may run any after `first`, on the same memory.
    pub fn may_follow(&self, f: &Function, nesting: &Nesting, first: &Touch) -> bool {
        let outermost = nesting.loops(f, nesting.parent(first.inst)).last();
        let start = nesting.position(outermost.unwrap_or(first.inst));
        self.lists(f, first.root).any(|list| {
            let mut late = list.iter().rev().take_while(|it| nesting.position(it.inst) > start);
            late.any(|touch| nesting.may_follow(f, first.inst, touch.inst))
        })
    }

    /// Each is in program order.
    fn lists(&self, f: &Function, root: Value) -> impl Iterator<Item = &Vec<&'a Touch>> {
        let roots = [root].into_iter().chain(self.roots.aliases(f, root));
        roots.filter_map(|root| self.touches.get(&root))
    }
}

pub(crate) fn written_roots(f: &Function) -> Vec<Value> {
    let written = touches(f).into_iter().filter(|touch| touch.writes);
    let mut roots: Vec<Value> = written.map(|touch| touch.root).collect();
    roots.sort_unstable();
    roots.dedup();
    roots
}

/// Whether the root's contents outlive the function.
pub(crate) fn outlives(f: &Function, root: Value) -> bool {
    match f.param_index(root).map(|index| &f.params[index].kind) {
        Some(ParamKind::Struct(_)) => false,
        Some(_) => !f.is_kernel || f.ty(root).space() != Some(Space::Local),
        None => f.as_variable(root).is_none_or(|variable| {
            f.ty(root).space() == Some(Space::Global) || !f.is_kernel && variable.symbol.is_some()
        }),
    }
}

/// Each `printf` gives zero, as if it had succeeded.
pub fn drop_printing(f: &mut Function) {
    f.rewrite(|b, inst| {
        let results = b.types(&b.f[inst].results);
        matches!(b.f[inst].op, Op::Printf(_))
            .then(|| results.into_iter().map(|ty| b.zero(ty)).collect())
    });
}

/// Makes every access to `from` go to the same offset of `to`.
pub(crate) fn redirect(f: &mut Function, from: Value, to: Value) {
    f.rewrite(|b, inst| {
        let pointers = match b.f[inst].op {
            Op::CopyBytes(_) => 2,
            ref op => usize::from(op.accesses_memory()),
        };
        for position in 0..pointers {
            let pointer = b.f[inst].args[position];
            if b.f.root(pointer) == from {
                b.f[inst].args[position] = b.rebase(pointer, to, 1);
            }
        }
        None
    });
}

/// The type that an access reads or writes.
pub(crate) fn accessed_type(f: &Function, inst: Inst) -> Option<Type> {
    let InstData { op, args, results, .. } = &f[inst];
    match op {
        Op::Load(_) | Op::Take(_) | Op::Atomic(AtomicOp::Load, _) => Some(f.ty(results[0])),
        Op::Store(_) | Op::Accumulate(..) | Op::Atomic(..) => Some(f.ty(args[1])),
        _ => None,
    }
}

/// The one scalar type that a layout is made of, if there is only one.
pub(crate) fn only_scalar(layout: &Layout) -> Option<Scalar> {
    let mut present = Scalar::ALL.iter().filter(|&&scalar| layout.any_scalar(&|s| s == scalar));
    present.next().copied().filter(|_| present.next().is_none())
}

/// A scalar type in which memory of this layout can be cleared or copied whole.
pub(crate) fn word(layout: &Layout) -> Scalar {
    let divides = |scalar: &Scalar| layout.align().is_multiple_of(scalar.bytes());
    only_scalar(layout).filter(divides).or(Some(Scalar::I32).filter(divides)).unwrap_or(Scalar::I8)
}

/// Shares the indices below `count` among the work-group. `body` gets each, as `i32`.
pub(crate) fn share_among_group(
    b: &mut Builder,
    counting: Counting,
    count: Value,
    body: impl FnOnce(&mut Builder, Value),
) {
    let bounds = [b.member(Scope::WorkGroup), count, b.members(Scope::WorkGroup)];
    for_each(b, counting, bounds, body);
}

/// The floats of a layout, each with its address in the memory at `base`.
pub(crate) fn float_places(b: &mut Builder, base: Value, layout: &Layout) -> Vec<(Value, Type)> {
    let floats = layout.leaves().into_iter().filter(|leaf| leaf.ty.is_float());
    floats.map(|leaf| (b.offset_bytes(base, leaf.offset as i64), leaf.ty)).collect()
}
