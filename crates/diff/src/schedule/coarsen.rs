//! A launch of fewer groups, each of which does the work of several in turn and keeps the
//! [sums of shared weights](SharedSums) until its end.
//!
//! Groups run in no particular order and pass no values to each other, so this is always one of the
//! ways in which the launch could have run. A barrier between turns keeps local memory apart.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Operator};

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
    pool(b, sums).iter().for_each(|sums| sums.flush(b));
    make_virtual(f, &queries, ids, counts);

    let fits = spill::fits(f, &[], interface);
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

/// The sums of the whole group, all in local memory. It takes two barriers however many there are, and
/// no collective: PoCL's time to build a kernel grows exponentially with those.
fn pool(b: &mut Builder, sums: Vec<Sums>) -> Vec<Sums> {
    let (private, local): (Vec<Sums>, Vec<Sums>) =
        sums.into_iter().partition(|sums| b.ty(sums.memory).space() == Some(Space::Private));
    let pools: Vec<Sums> = private.iter().map(|sums| sums.empty_pool(b)).collect();
    if !pools.is_empty() {
        b.barrier(Fenced::LOCAL);
        private.iter().zip(&pools).for_each(|(sums, pool)| sums.pour(b, pool));
        b.barrier(Fenced::LOCAL);
    }
    local.into_iter().chain(pools).collect()
}

/// The memory that stands in for one buffer.
struct Sums {
    buffer: Value,
    memory: Value,
    /// For private memory of a known length, as much again for loops to index. The first can then be
    /// registers.
    spare: Option<Value>,
    /// Whether the kernel sums in the spare too.
    shares_with_spare: bool,
    ty: Type,
    /// How many floats it has, as `i64`. If the kernel sums in the spare it is a parameter, since a
    /// compiler that could unroll the loops over that would spend registers on it too.
    length: Value,
    known_length: Option<i64>,
}

impl Sums {
    fn place(f: &mut Function, shared: &SharedSums, interface: &mut Interface) -> Self {
        let SharedSums { buffer, stand_in, spare: spare_stand_in, scalar, ref bytes, .. } = *shared;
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
        let length = bytes.clone() / ty.bytes() as i64;
        let known_length = if let Expr::Number(length) = length { Some(length) } else { None };
        let length = match known_length.filter(|_| spare_stand_in.is_none()) {
            Some(length) => f.constant(Constant::int(Type::I64, length)),
            None => interface.add_long(f, &format!("{name}_length"), length),
        };
        let variable = f.as_variable(memory).filter(|_| known_length.is_some()).cloned();
        let spare = variable.map(|variable| f.add_variable("totals", Space::Private, variable));
        spare_stand_in.zip(spare).into_iter().for_each(|(from, to)| redirect(f, from, to));
        Self {
            buffer,
            memory,
            spare,
            shares_with_spare: spare_stand_in.is_some(),
            ty,
            length,
            known_length,
        }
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
        Some((0..self.known_length?).map(|index| b.int(Type::I32, index)).collect())
    }

    fn clear(&self, b: &mut Builder) {
        match self.indices(b) {
            Some(indices) => indices.into_iter().for_each(|index| self.clear_at(b, index)),
            None => self.each(b, |b, index| self.clear_at(b, index)),
        }
        if let Some(memory) = self.spare.filter(|_| self.shares_with_spare) {
            self.each(b, |b, index| Self { memory, ..*self }.clear_at(b, index));
        }
    }

    fn clear_at(&self, b: &mut Builder, index: Value) {
        let (place, zero) = (self.at(b, self.memory, index), b.zero(self.ty));
        b.store(place, zero);
    }

    /// Memory with the work-item's whole sums, for a loop to index.
    fn indexable(&self, b: &mut Builder) -> Value {
        let (Some(indices), Some(spare)) = (self.indices(b), self.spare) else {
            return self.memory;
        };
        for index in indices {
            let [from, to] = [self.memory, spare].map(|root| self.at(b, root, index));
            let mut sum = b.load(from, self.ty);
            if self.shares_with_spare {
                let rest = b.load(to, self.ty);
                sum = b.add(sum, rest);
            }
            b.store(to, sum);
        }
        spare
    }

    fn empty_pool(&self, b: &mut Builder) -> Self {
        let layout = b.f.root_layout(self.memory).expect("it is a variable").clone();
        let pool =
            Self { memory: b.f.add_variable("pool", Space::Local, Variable::new(layout)), ..*self };
        pool.each(b, |b, index| pool.clear_at(b, index));
        pool
    }

    fn pour(&self, b: &mut Builder, pool: &Self) {
        let own = self.indexable(b);
        self.each(b, |b, index| {
            let place = self.at(b, own, index);
            let sum = b.load(place, self.ty);
            self.add_to(b, pool.memory, index, sum, Contention::Shared);
        });
    }

    /// A sum of zero is not added: the buffer may end before its place.
    fn flush(&self, b: &mut Builder) {
        self.each(b, |b, index| {
            let place = self.at(b, self.memory, index);
            let (sum, zero) = (b.load(place, self.ty), b.zero(self.ty));
            let matters = b.compare(Predicate::Ne, sum, zero);
            b.when(matters, |b| self.add_to(b, self.buffer, index, sum, Contention::Scattered));
        });
    }

    fn add_to(&self, b: &mut Builder, root: Value, index: Value, sum: Value, how: Contention) {
        let (place, access) = (self.at(b, root, index), Access::aligned(self.ty.align()));
        b.effect(Op::Accumulate(access, how), &[place, sum]);
    }
}
