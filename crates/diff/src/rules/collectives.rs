//! The transposes of the linear collectives.

use kerngrad_ir::analysis::Uniformity;
use kerngrad_ir::{Builder, Collective, Combine, Counting, IntOp, Predicate, Scope, Type, Value};

use super::routes::{Rotations, Route, Routes, sum};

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
        Collective::Shuffle => {
            let route = Routes { f: b.f, scope, uniformity: Uniformity::of(b.f) }.read(args[1]);
            group.send(b, seed, &route)
        }
        _ => unreachable!("`prepare` leaves only linear collectives active"),
    }
}

#[derive(Clone, Copy)]
struct Group {
    scope: Scope,
    own: Value,
    size: Value,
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

    /// The sum of the seeds of the members that read this one.
    fn send(self, b: &mut Builder, seed: Value, route: &Route) -> Value {
        match route {
            &Route::Same(member) => self.sum_into(b, seed, member),
            &Route::Xor(mask) => self.exchange(b, seed, mask),
            Route::Shift(terms) if terms.is_empty() => seed,
            Route::Shift(terms) => {
                let shift = sum(b, terms);
                let sender = b.int_op(IntOp::WrappingSub, &[self.own, shift]);
                self.receive(b, seed, sender)
            }
            Route::Either(condition, routes) => {
                let zero = b.zero(b.ty(seed));
                let seeds = [b.select(*condition, seed, zero), b.select(*condition, zero, seed)];
                let [first, second] = [0, 1].map(|arm| self.send(b, seeds[arm], &routes[arm]));
                b.add(first, second)
            }
            Route::Any(target, rotation) => {
                let rotations = Rotations::reaching(b, self.scope, rotation.as_ref());
                self.send_by_rotating(b, seed, *target, &rotations)
            }
        }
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
        let place = b.int_op(IntOp::URem, &[self.own, by.modulus]);
        let cluster = b.sub(self.own, place);
        let ahead = b.int_op(IntOp::WrappingSub, &[target, self.own]);
        let distance = wrap_up(b, ahead, by.modulus);
        let seed = self.if_present(b, target, seed);
        b.for_loop(Counting::default(), [zero, by.count, one], &[nothing], |b, trip, sum| {
            let shift = b.add(by.first, trip);
            let is_turn = b.compare(Predicate::Eq, distance, shift);
            let sent = only_where(b, is_turn, seed);
            let behind = b.sub(place, shift);
            let behind = wrap_up(b, behind, by.modulus);
            let sender = b.add(cluster, behind);
            let received = self.receive(b, sent, sender);
            vec![b.add(sum[0], received)]
        })[0]
    }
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
