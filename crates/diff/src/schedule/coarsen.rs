//! A launch of fewer groups, each of which does the work of several in turn and keeps the
//! [sums of shared weights](SharedSums) until its end.
//!
//! Groups run in no particular order and pass no values to each other, so this is always one of the
//! ways in which the launch could have run. A barrier between turns keeps local memory apart.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Operator};

use super::geometry::{Groups, make_virtual};
use super::spill;
use crate::accumulate::{Coarsening, PRIVATE_BYTES, SharedSums};
use crate::interface::{Interface, param_name};
use crate::memory::{redirect, share_among_group, written_roots};

/// How many turns make the cost of adding the sums to their buffer negligible.
const TURNS: i64 = 16;
/// So many work-items fill a large GPU once.
const FEWEST_ITEMS: i64 = 1 << 18;
/// With so many, it hardly matters that the last wave of groups leaves the GPU part idle.
const MOST_ITEMS: i64 = 1 << 21;
/// Turns are counted in 32 bits.
const MAX_GROUPS: i64 = 1 << 30;

/// Returns what the launch must satisfy, and the groups that stand in for `groups`.
pub(super) fn apply(
    f: &mut Function,
    coarsening: &Coarsening,
    groups: &Groups,
    interface: &mut Interface,
) -> (Expr, Groups) {
    let sums: Vec<Sums> =
        coarsening.sums.iter().map(|shared| Sums::place(f, shared, interface)).collect();
    let counts = groups.add_counts(f, interface);
    let (body, queries) = (f.body, f.walk(f.body));
    let is_local = |root| f.ty(root).space() == Some(Space::Local);
    let has_local_sums = sums.iter().any(|sums| is_local(sums.memory));
    let writes_local = written_roots(f).into_iter().any(is_local);
    let b = &mut Builder::new(f, body);
    if writes_local {
        b.barrier(Fenced::LOCAL);
    }
    let work = std::mem::take(&mut b.f[body].insts);
    sums.iter().for_each(|sums| sums.clear(b));
    if has_local_sums {
        b.barrier(Fenced::LOCAL);
    }
    let mut ids = [b.zero(Type::I64); 3];
    take_turns(b, &counts[..coarsening.rank.into()], &mut ids, work);
    b.comment("the sums of all turns");
    sums.iter().for_each(|sums| sums.flush(b));
    make_virtual(f, &queries, ids, counts);

    let fits = spill::local_total(f, interface).apply(Operator::Le, Fact::LocalMemoryLimit);
    let can_count = groups.total().apply(Operator::Le, MAX_GROUPS);
    (Expr::all([fits, can_count]), fewer(groups))
}

/// The first dimensions keep their groups as far as they can, so that neighbours run together.
fn fewer(groups: &Groups) -> Groups {
    let [fewest, most] =
        [FEWEST_ITEMS, MOST_ITEMS].map(|items| Expr::from(items) / groups.members());
    let mut wanted =
        (groups.total() / TURNS).apply(Operator::Max, fewest).apply(Operator::Min, most);
    let counts = groups.counts.clone().map(|all| {
        let count = all.clone().apply(Operator::Min, wanted.clone().apply(Operator::Max, 1));
        wanted = wanted.clone() / all;
        count
    });
    Groups { counts, size: groups.size.clone() }
}

/// Nests `work` in a loop for each dimension of `counts`, and leaves their indices in `ids`.
fn take_turns(b: &mut Builder, counts: &[Value], ids: &mut [Value; 3], work: Vec<Inst>) {
    let Some((&count, inner)) = counts.split_last() else {
        return work.into_iter().for_each(|inst| b.append(inst));
    };
    let dimension = inner.len();
    let [first, step] = [LaunchQuery::GroupId, LaunchQuery::NumGroups]
        .map(|query| b.launch(query, dimension as u8));
    let bounds = [first, count, step].map(|bound| b.convert(bound, Scalar::I32));
    b.for_loop(Counting::default(), bounds, &[], |b, id, _| {
        b.named(["group_x", "group_y", "group_z"][dimension], id);
        ids[dimension] = b.convert_with(Conversion::UNSIGNED, id, Scalar::I64);
        take_turns(b, inner, ids, work);
        Vec::new()
    });
}

/// The memory that stands in for one buffer.
struct Sums {
    buffer: Value,
    memory: Value,
    ty: Type,
    /// How many floats it has, as `i64`.
    length: Value,
}

impl Sums {
    fn place(f: &mut Function, shared: &SharedSums, interface: &mut Interface) -> Self {
        let SharedSums { buffer, stand_in, scalar, ref bytes, .. } = *shared;
        let (name, ty) = (format!("{}_sums", param_name(f, buffer)), Type::from(scalar));
        let element = f.root_layout(stand_in).expect("it is a parameter").clone();
        let memory = if f.ty(stand_in).space() == Some(Space::Local) {
            interface.add_local(f, &name, element, bytes.clone())
        } else {
            let capacity =
                if let Expr::Number(bytes) = *bytes { bytes as u64 } else { PRIVATE_BYTES };
            let layout = Layout::array(Layout::of(ty), capacity / ty.bytes());
            f.add_variable(
                &name,
                Space::Private,
                Variable { align: element.align(), ..Variable::new(layout) },
            )
        };
        redirect(f, stand_in, memory);
        let length = match bytes.clone() / ty.bytes() as i64 {
            Expr::Number(length) => f.constant(Constant::int(Type::I64, length)),
            length => interface.add_long(f, &format!("{name}_length"), length),
        };
        Self { buffer, memory, ty, length }
    }

    fn at(&self, b: &mut Builder, root: Value, index: Value) -> Value {
        b.offset(root, index, self.ty.bytes())
    }

    /// Visits every index: all the group together if the memory is private, else one member each.
    fn each(&self, b: &mut Builder, visit: impl FnOnce(&mut Builder, Value)) {
        let length = b.convert(self.length, Scalar::I32);
        if b.ty(self.memory).space() == Some(Space::Local) {
            return share_among_group(b, Counting::default(), length, visit);
        }
        let bounds = [b.zero(Type::I32), length, b.int(Type::I32, 1)];
        b.for_loop(Counting::default(), bounds, &[], |b, index, _| {
            visit(b, index);
            Vec::new()
        });
    }

    /// The indices, if they are known. Constant ones let the memory become registers.
    fn indices(&self, b: &mut Builder) -> Option<Vec<Value>> {
        Some((0..b.f.as_int(self.length)?).map(|index| b.int(Type::I32, index)).collect())
    }

    fn clear(&self, b: &mut Builder) {
        match self.indices(b) {
            Some(indices) => indices.into_iter().for_each(|index| self.clear_at(b, index)),
            None => self.each(b, |b, index| self.clear_at(b, index)),
        }
    }

    fn clear_at(&self, b: &mut Builder, index: Value) {
        let (place, zero) = (self.at(b, self.memory, index), b.zero(self.ty));
        b.store(place, zero);
    }

    /// A copy for a loop to index, which the original could not be while in registers.
    fn indexable(&self, b: &mut Builder) -> Value {
        let (Some(indices), Some(variable)) =
            (self.indices(b), b.f.as_variable(self.memory).cloned())
        else {
            return self.memory;
        };
        let copy = b.f.add_variable("totals", Space::Private, variable);
        for index in indices {
            let [from, to] = [self.memory, copy].map(|root| self.at(b, root, index));
            let sum = b.load(from, self.ty);
            b.store(to, sum);
        }
        copy
    }

    /// Private sums of the whole group, in local memory. Sub-groups sum on their own, so that the
    /// group waits twice and not for every index.
    fn pooled(&self, b: &mut Builder) -> Self {
        let layout = b.f.root_layout(self.memory).expect("it is a variable").clone();
        let pool =
            Self { memory: b.f.add_variable("pool", Space::Local, Variable::new(layout)), ..*self };
        pool.each(b, |b, index| pool.clear_at(b, index));
        b.barrier(Fenced::LOCAL);
        let own = self.indexable(b);
        self.each(b, |b, index| {
            let place = self.at(b, own, index);
            let sum = b.load(place, self.ty);
            let sum = b.collective(Scope::SubGroup, Collective::Reduce(Combine::Add), &[sum]);
            let (lane, first) = (b.member(Scope::SubGroup), b.zero(Type::I32));
            let is_first = b.compare(Predicate::Eq, lane, first);
            b.when(is_first, |b| self.add_to(b, pool.memory, index, sum));
        });
        b.barrier(Fenced::LOCAL);
        pool
    }

    /// A sum of zero is not added: the buffer may end before its place.
    fn flush(&self, b: &mut Builder) {
        if b.ty(self.memory).space() == Some(Space::Private) {
            return self.pooled(b).flush(b);
        }
        self.each(b, |b, index| {
            let place = self.at(b, self.memory, index);
            let (sum, zero) = (b.load(place, self.ty), b.zero(self.ty));
            let matters = b.compare(Predicate::Ne, sum, zero);
            b.when(matters, |b| self.add_to(b, self.buffer, index, sum));
        });
    }

    fn add_to(&self, b: &mut Builder, root: Value, index: Value, sum: Value) {
        let (place, access) = (self.at(b, root, index), Access::aligned(self.ty.align()));
        b.effect(Op::Accumulate(access, Contention::Scattered), &[place, sum]);
    }
}
