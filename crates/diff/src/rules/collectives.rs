//! The transposes of the linear collectives.

use kerngrad_ir::{
    Builder, Collective, Combine, Counting, Def, Function, GroupQuery, IntOp, LaunchQuery, Op,
    Predicate, Scope, Type, Value,
};

/// How deep the expression for a shuffle's source is searched for a pattern.
const SEARCH_DEPTH: u32 = 6;

pub fn transpose(
    b: &mut Builder,
    scope: Scope,
    kind: Collective,
    args: &[Value],
    seed: Value,
) -> Value {
    let group = Group { scope, own: b.member(scope), size: b.members(scope) };
    match kind {
        Collective::Reduce(Combine::Add) => b.collective(scope, kind, &[seed]),
        // Subtracting a prefix from the total would be cheaper, but cancels.
        Collective::InclusiveScan(Combine::Add) | Collective::ExclusiveScan(Combine::Add) => {
            let mirrored = group.mirror(b, seed);
            let scanned = b.collective(scope, kind, &[mirrored]);
            group.mirror(b, scanned)
        }
        Collective::Broadcast => group.sum_into(b, seed, args[1]),
        Collective::ShuffleXor => group.exchange(b, seed, args[1]),
        Collective::Shuffle => group.send(b, seed, args[1], SEARCH_DEPTH),
        _ => unreachable!("`prepare` leaves only linear collectives active"),
    }
}

#[derive(Clone, Copy)]
struct Group {
    scope: Scope,
    own: Value,
    size: Value,
}

/// The members `(own + shift) % modulus` for `count` shifts from `first`.
struct Rotations {
    first: Value,
    count: Value,
    modulus: Value,
}

impl Group {
    fn mirror(self, b: &mut Builder, value: Value) -> Value {
        let complement = b.not(self.own);
        let opposite = b.add(self.size, complement);
        b.collective(self.scope, Collective::Shuffle, &[value, opposite])
    }

    fn sum_into(self, b: &mut Builder, seed: Value, member: Value) -> Value {
        let sum = b.collective(self.scope, Collective::Reduce(Combine::Add), &[seed]);
        let is_member = b.compare(Predicate::Eq, self.own, member);
        only_where(b, is_member, sum)
    }

    fn exchange(self, b: &mut Builder, seed: Value, mask: Value) -> Value {
        let received = b.collective(self.scope, Collective::ShuffleXor, &[seed, mask]);
        let partner = b.int_op(IntOp::Xor, &[self.own, mask]);
        self.if_present(b, partner, received)
    }

    fn receive(self, b: &mut Builder, seed: Value, sender: Value) -> Value {
        let received = b.collective(self.scope, Collective::Shuffle, &[seed, sender]);
        self.if_present(b, sender, received)
    }

    fn if_present(self, b: &mut Builder, member: Value, value: Value) -> Value {
        let exists = b.compare(Predicate::ULt, member, self.size);
        only_where(b, exists, value)
    }

    /// The sum of the seeds of the members whose `target` is this one.
    fn send(self, b: &mut Builder, seed: Value, target: Value, depth: u32) -> Value {
        if is_uniform(b.f, target, depth) {
            return self.sum_into(b, seed, target);
        }
        if self.is_own(b.f, target) {
            return seed;
        }
        if let Some(Shift { terms, wraps: false }) = self.shift(b.f, target, None) {
            let shift = sum(b, &terms);
            let sender = b.int_op(IntOp::WrappingSub, &[self.own, shift]);
            return self.receive(b, seed, sender);
        }
        match b.f.definition(target) {
            Some((Op::Int(IntOp::Xor), &[x, y])) => {
                let is_mask = |own, mask| self.is_own(b.f, own) && is_uniform(b.f, mask, depth);
                if let Some((_, mask)) = [(x, y), (y, x)].into_iter().find(|&(x, y)| is_mask(x, y))
                {
                    return self.exchange(b, seed, mask);
                }
            }
            Some((Op::Select, &[condition, x, y]))
                if depth > 0 && [x, y].iter().any(|&arm| self.shift(b.f, arm, None).is_some()) =>
            {
                let zero = b.zero(b.ty(seed));
                let seeds = [b.select(condition, seed, zero), b.select(condition, zero, seed)];
                let first = self.send(b, seeds[0], x, depth - 1);
                let second = self.send(b, seeds[1], y, depth - 1);
                return b.add(first, second);
            }
            _ => {}
        }
        let rotations = self.rotations(b, target);
        self.send_by_rotating(b, seed, target, &rotations)
    }

    /// Any shuffle is a sum of rotations, in each of which a member has at most one sender.
    fn send_by_rotating(
        self,
        b: &mut Builder,
        seed: Value,
        target: Value,
        by: &Rotations,
    ) -> Value {
        let (zero, one, nothing) = (b.zero(Type::I32), b.int(Type::I32, 1), b.zero(b.ty(seed)));
        let ahead = b.int_op(IntOp::WrappingSub, &[target, self.own]);
        let distance = wrap_up(b, ahead, by.modulus);
        let seed = self.if_present(b, target, seed);
        b.for_loop(Counting::default(), [zero, by.count, one], &[nothing], |b, trip, sum| {
            let shift = b.add(by.first, trip);
            let is_turn = b.compare(Predicate::Eq, distance, shift);
            let sent = only_where(b, is_turn, seed);
            let behind = b.sub(self.own, shift);
            let sender = wrap_up(b, behind, by.modulus);
            let received = self.receive(b, sent, sender);
            vec![b.add(sum[0], received)]
        })[0]
    }

    /// The rotations that may reach `target`. Their count is the same in the whole work-group,
    /// because emulated sub-groups meet at its barriers.
    fn rotations(self, b: &mut Builder, target: Value) -> Rotations {
        let largest = match self.scope {
            Scope::SubGroup => b.group(GroupQuery::MaxSubGroupSize),
            Scope::WorkGroup => self.size,
        };
        let all = Rotations { first: b.zero(Type::I32), count: largest, modulus: largest };
        let Some((one, suffices)) = self.single_rotation(b, target, largest) else { return all };
        Rotations {
            first: b.select(suffices, one.first, all.first),
            count: b.select(suffices, one.count, all.count),
            modulus: b.select(suffices, one.modulus, all.modulus),
        }
    }

    /// For a target `(own + shift) % modulus`, that rotation and whether it reaches every target:
    /// the modulus must cover the group, and the sum must not wrap around to another remainder.
    fn single_rotation(
        self,
        b: &mut Builder,
        target: Value,
        largest: Value,
    ) -> Option<(Rotations, Value)> {
        let (&Op::Int(op), &[shifted, divisor]) = b.f.definition(target)? else { return None };
        let is_size =
            matches!(b.f.definition(divisor), Some((Op::Group(GroupQuery::SubGroupSize), _)));
        let Shift { terms, wraps } = self.shift(b.f, shifted, is_size.then_some(divisor))?;
        let (zero, one) = (b.zero(Type::I32), b.int(Type::I32, 1));
        let modulus = match op {
            IntOp::URem | IntOp::SRem if is_size => divisor,
            _ if !is_uniform(b.f, divisor, SEARCH_DEPTH) => return None,
            IntOp::URem | IntOp::SRem => divisor,
            IntOp::And => b.int_op(IntOp::WrappingAdd, &[divisor, one]),
            _ => return None,
        };
        let shift = sum(b, &terms);
        let least = b.int(Type::I32, -i64::from(wraps));
        let mut suffices = b.compare(Predicate::Le, least, shift);
        if !is_size {
            let mask = b.int_op(IntOp::WrappingSub, &[modulus, one]);
            let other_bits = b.and(modulus, mask);
            let power_of_two = b.compare(Predicate::Eq, other_bits, zero);
            let exact = if op == IntOp::And { power_of_two } else { b.or(power_of_two, suffices) };
            let covers = b.compare(Predicate::Le, largest, modulus);
            suffices = b.and(covers, exact);
        }
        let modulus = b.int_op(IntOp::UMax, &[modulus, one]);
        let raised = b.int_op(IntOp::WrappingAdd, &[shift, modulus]);
        let first = b.int_op(IntOp::URem, &[raised, modulus]);
        Some((Rotations { first, count: one, modulus }, suffices))
    }

    fn is_own(self, f: &Function, value: Value) -> bool {
        self.scope == Scope::SubGroup
            && matches!(f.definition(value), Some((Op::Group(GroupQuery::SubGroupLocalId), _)))
    }

    /// Reads `value` as this member's number plus uniform terms, and perhaps plus `size`.
    fn shift(self, f: &Function, value: Value, size: Option<Value>) -> Option<Shift> {
        let mut shift = Shift { terms: Vec::new(), wraps: false };
        let mut owns = 0;
        let mut pending = vec![(value, false, SEARCH_DEPTH)];
        while let Some((value, negative, depth)) = pending.pop() {
            if is_uniform(f, value, depth) {
                shift.terms.push((value, negative));
            } else if self.is_own(f, value) && !negative {
                owns += 1;
            } else if Some(value) == size && !negative {
                shift.wraps = true;
            } else {
                let (op, &[x, y]) = f.definition(value)? else { return None };
                let subtracts = match op {
                    Op::Add | Op::Int(IntOp::WrappingAdd) => false,
                    Op::Sub | Op::Int(IntOp::WrappingSub) => true,
                    _ => return None,
                };
                let depth = depth.checked_sub(1)?;
                pending.extend([(x, negative, depth), (y, negative != subtracts, depth)]);
            }
        }
        (owns == 1).then_some(shift)
    }
}

struct Shift {
    /// Each with whether it is subtracted.
    terms: Vec<(Value, bool)>,
    /// The group's size is added too, as in `(own + size - 1) % size`.
    wraps: bool,
}

fn sum(b: &mut Builder, terms: &[(Value, bool)]) -> Value {
    terms.iter().fold(b.zero(Type::I32), |sum, &(term, negative)| {
        b.int_op(if negative { IntOp::WrappingSub } else { IntOp::WrappingAdd }, &[sum, term])
    })
}

/// `value % modulus`, for a value that is at most one modulus below zero.
fn wrap_up(b: &mut Builder, value: Value, modulus: Value) -> Value {
    let zero = b.zero(Type::I32);
    let negative = b.compare(Predicate::Lt, value, zero);
    let raised = b.int_op(IntOp::WrappingAdd, &[value, modulus]);
    b.select(negative, raised, value)
}

fn only_where(b: &mut Builder, condition: Value, value: Value) -> Value {
    let zero = b.zero(b.ty(value));
    b.select(condition, value, zero)
}

/// Whether `value` is plainly the same in the whole work-group.
fn is_uniform(f: &Function, value: Value, depth: u32) -> bool {
    match f[value].def {
        Def::Constant(_) => true,
        Def::Param(region) => region == f.body && f.is_kernel,
        Def::Result(inst) => match f[inst].op {
            Op::Launch(query, _) => !matches!(query, LaunchQuery::GlobalId | LaunchQuery::LocalId),
            Op::Group(query) => query == GroupQuery::MaxSubGroupSize,
            ref op => {
                op.is_pure()
                    && depth > 0
                    && f[inst].args.iter().all(|&arg| is_uniform(f, arg, depth - 1))
            }
        },
        Def::Undefined | Def::Variable(_) => false,
    }
}
