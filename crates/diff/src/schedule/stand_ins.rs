//! The memory in which a [coarsened](super::coarsen) group sums shared weights, and how its sums
//! reach their buffer.

use kerngrad_ir::*;
use kerngrad_plan::Expr;

use crate::accumulate::{PRIVATE_BYTES, SharedSums};
use crate::edit::for_each;
use crate::interface::{Interface, param_name};
use crate::memory::{redirect, share_among_group};

/// The sums of the whole group, all in local memory. It takes two barriers however many there are, and
/// no collective: PoCL's time to build a kernel grows exponentially with those.
pub(super) fn pool(b: &mut Builder, sums: Vec<Sums>) -> Vec<Sums> {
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
pub(super) struct Sums {
    buffer: Value,
    pub memory: Value,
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
    pub fn place(f: &mut Function, shared: &SharedSums, interface: &mut Interface) -> Self {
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
        for_each(b, Counting::default(), bounds, visit);
    }

    /// The indices, if they are known. Constant ones let the memory become registers.
    fn indices(&self, b: &mut Builder) -> Option<Vec<Value>> {
        Some((0..self.known_length?).map(|index| b.int(Type::I32, index)).collect())
    }

    pub fn clear(&self, b: &mut Builder) {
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
    pub fn flush(&self, b: &mut Builder) {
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
