//! Recognises the shuffles whose transpose is cheap, by the expression for the member they read.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::{Builder, Function, GroupQuery, IntOp, Op, Predicate, Scope, Type, Value};

/// How deep an expression is searched.
const DEPTH: u32 = 4;

/// The terms of a sum, each with whether it is subtracted.
pub type Terms = Vec<(Value, bool)>;

/// Whom each member reads. All values but a condition and a target are the same for all members.
pub enum Route {
    Same(Value),
    /// Its own number `^` this mask.
    Xor(Value),
    /// Its own number plus these terms.
    Shift(Terms),
    Either(Value, Box<[Route; 2]>),
    /// This target, which may look like a rotation.
    Any(Value, Option<Rotation>),
}

/// `(own + shift) % modulus`, in the whole group or within each cluster of that many members.
pub struct Rotation {
    shift: Terms,
    modulus: Modulus,
    clustered: bool,
    /// The sub-group's size is the modulus, and is added too, as in `(own + size - 1) % size`.
    adds_size: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Modulus {
    Divisor(Value),
    /// One less than the modulus, if that is a power of two.
    Mask(Value),
    SubGroupSize,
}

pub struct Routes<'f> {
    pub f: &'f Function,
    pub scope: Scope,
    pub uniformity: Uniformity,
}

impl Routes<'_> {
    pub fn read(&self, target: Value) -> Route {
        self.route(target, DEPTH)
    }

    fn route(&self, target: Value, depth: u32) -> Route {
        let level = self.scope.into();
        let (shift, varying) = self.split(target, level);
        match (varying.as_slice(), self.f.definition(target)) {
            ([], _) => return Route::Same(target),
            (&[(own, false)], _) if self.is_own(own) => return Route::Shift(shift),
            (_, Some((Op::Int(IntOp::Xor), &[x, y]))) => {
                let is_mask = |&(own, mask): &_| self.is_own(own) && self.is_uniform(mask, level);
                if let Some((_, mask)) = [(x, y), (y, x)].into_iter().find(is_mask) {
                    return Route::Xor(mask);
                }
            }
            (_, Some((Op::Select, &[condition, x, y]))) if depth > 0 => {
                let routes = [x, y].map(|arm| self.route(arm, depth - 1));
                if !routes.iter().any(|route| matches!(route, Route::Any(_, None))) {
                    return Route::Either(condition, Box::new(routes));
                }
            }
            _ => {}
        }
        Route::Any(target, self.rotation(target))
    }

    fn rotation(&self, target: Value) -> Option<Rotation> {
        let (constant, mut varying) = self.split(target, Level::WorkGroup);
        let wraps_a_sum = |&(term, negative): &(Value, bool)| {
            !negative && self.remainder(term).is_some_and(|(sum, _)| !self.is_own(sum))
        };
        let wrapped = varying.iter().rposition(wraps_a_sum).filter(|_| constant.is_empty())?;
        let (sum, modulus) = self.remainder(varying.remove(wrapped).0)?;
        let is_place = |value| {
            self.remainder(value).is_some_and(|(own, other)| self.is_own(own) && other == modulus)
        };
        let clustered = match *varying.as_slice() {
            [] => false,
            [(own, false), (place, true)] if self.is_own(own) && is_place(place) => true,
            _ => return None,
        };
        let (shift, mut varying) = self.split(sum, Level::WorkGroup);
        let size = varying.iter().position(|&(term, negative)| !negative && self.is_size(term));
        let size = size.filter(|_| modulus == Modulus::SubGroupSize).map(|at| varying.remove(at));
        let &[(own, false)] = varying.as_slice() else { return None };
        let rotation = Rotation { shift, modulus, clustered, adds_size: size.is_some() };
        (self.is_own(own) || (clustered && is_place(own))).then_some(rotation)
    }

    fn remainder(&self, value: Value) -> Option<(Value, Modulus)> {
        let (&Op::Int(op), &[x, by]) = self.f.definition(value)? else { return None };
        let modulus = match op {
            IntOp::URem | IntOp::SRem if self.is_size(by) => Modulus::SubGroupSize,
            _ if !self.is_uniform(by, Level::WorkGroup) => return None,
            IntOp::URem | IntOp::SRem => Modulus::Divisor(by),
            IntOp::And => Modulus::Mask(by),
            _ => return None,
        };
        Some((x, modulus))
    }

    /// The terms of a sum that are uniform at `level`, and the others.
    fn split(&self, sum: Value, level: Level) -> (Terms, Terms) {
        let (mut uniform, mut varying) = (Terms::new(), Terms::new());
        let mut pending = vec![(sum, false, DEPTH)];
        while let Some((value, negative, depth)) = pending.pop() {
            match self.f.definition(value).filter(|_| depth > 0) {
                _ if self.is_uniform(value, level) => uniform.push((value, negative)),
                Some((Op::Add | Op::Int(IntOp::WrappingAdd), &[x, y])) => {
                    pending.extend([(y, negative, depth - 1), (x, negative, depth - 1)]);
                }
                Some((Op::Sub | Op::Int(IntOp::WrappingSub), &[x, y])) => {
                    pending.extend([(y, !negative, depth - 1), (x, negative, depth - 1)]);
                }
                _ => varying.push((value, negative)),
            }
        }
        varying.sort_by_key(|&(_, negative)| negative);
        (uniform, varying)
    }

    fn is_uniform(&self, value: Value, level: Level) -> bool {
        self.f.as_constant(value).is_some() || self.uniformity.value(value) >= level
    }

    fn is_query(&self, value: Value, query: GroupQuery) -> bool {
        self.scope == Scope::SubGroup
            && self.f.definition(value).is_some_and(|(op, _)| *op == Op::Group(query))
    }

    fn is_own(&self, value: Value) -> bool {
        self.is_query(value, GroupQuery::SubGroupLocalId)
    }

    fn is_size(&self, value: Value) -> bool {
        self.is_query(value, GroupQuery::SubGroupSize)
    }
}

/// The rotations by `count` shifts from `first`, within clusters of `modulus` members.
pub struct Rotations {
    pub first: Value,
    pub count: Value,
    pub modulus: Value,
}

impl Rotations {
    /// The one `rotation` where it proves to be one at run time, and otherwise all of the group's.
    pub fn reaching(b: &mut Builder, scope: Scope, rotation: Option<&Rotation>) -> Self {
        let largest = largest_group(b, scope);
        let all = Self { first: b.zero(Type::I32), count: largest, modulus: largest };
        let Some(rotation) = rotation else { return all };
        let (shift, one) = (sum(b, &rotation.shift), b.int(Type::I32, 1));
        let modulus = match rotation.modulus {
            Modulus::Divisor(divisor) => divisor,
            Modulus::Mask(mask) => b.int_op(IntOp::WrappingAdd, &[mask, one]),
            Modulus::SubGroupSize => b.members(scope),
        };
        let holds = rotation.holds(b, shift, modulus, largest);
        let modulus = b.select(holds, modulus, largest);
        let raised = b.int_op(IntOp::WrappingAdd, &[shift, modulus]);
        let first = b.int_op(IntOp::URem, &[raised, modulus]);
        Self {
            first: b.select(holds, first, all.first),
            count: b.select(holds, one, largest),
            modulus,
        }
    }
}

impl Rotation {
    /// The sum must not wrap around to another remainder, and no two members may share a target.
    fn holds(&self, b: &mut Builder, shift: Value, modulus: Value, largest: Value) -> Value {
        let (zero, one) = (b.zero(Type::I32), b.int(Type::I32, 1));
        let least = b.int(Type::I32, -i64::from(self.adds_size));
        let stays_positive = b.compare(Predicate::Le, least, shift);
        if self.modulus == Modulus::SubGroupSize {
            return stays_positive;
        }
        let mask = b.int_op(IntOp::WrappingSub, &[modulus, one]);
        let other_bits = b.and(modulus, mask);
        let power_of_two = b.compare(Predicate::Eq, other_bits, zero);
        let exact = match self.modulus {
            Modulus::Mask(_) => power_of_two,
            // In a cluster, a negative remainder would reach the cluster below.
            _ if self.clustered => stays_positive,
            _ => b.or(power_of_two, stays_positive),
        };
        let large_enough =
            b.compare(Predicate::Le, if self.clustered { one } else { largest }, modulus);
        b.and(exact, large_enough)
    }
}

/// A bound on the size of a group. Emulated sub-groups meet at barriers, so a loop around a
/// collective must take the same trips in all of them.
pub fn largest_group(b: &mut Builder, scope: Scope) -> Value {
    match scope {
        Scope::SubGroup => b.group(GroupQuery::MaxSubGroupSize),
        Scope::WorkGroup => b.members(scope),
    }
}

pub fn sum(b: &mut Builder, terms: &Terms) -> Value {
    terms.iter().fold(b.zero(Type::I32), |sum, &(term, negative)| {
        b.int_op(if negative { IntOp::WrappingSub } else { IntOp::WrappingAdd }, &[sum, term])
    })
}
