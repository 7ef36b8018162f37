//! Of the work-items that `Take` one address, the one with the greatest id gets its contents.
//!
//! Several stores of one value count once, so any of them may have the derivative. A first pass
//! finds the winners, and in the later ones the others take nothing.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Operator, Step};

use super::passes::{Pass, zeroed_scratch};
use super::{lane_places, update};

pub(super) struct Election {
    /// A 32-bit id at the offset of each float.
    winners: Value,
}

impl Election {
    pub fn new(f: &mut Function, buffer: Value, steps: &mut Vec<Step>) -> Self {
        let size = |dimension| Expr::from(Fact::GlobalSize(dimension));
        steps.push(Step::Require {
            condition: (size(0) * size(1) * size(2)).apply(Operator::Le, 1 << 32),
            message: "this deterministic derivative takes at most 2³² work-items".into(),
        });
        Self { winners: zeroed_scratch(f, buffer, "winners", Type::I32, 1, steps) }
    }

    /// What stands for the result of `take`.
    pub fn take(&self, b: &mut Builder, take: Inst, pass: Value) -> Value {
        let (pointer, ty) = (b.f[take].args[0], b.ty(b.f[take].results[0]));
        let id = b.linear(LaunchQuery::GlobalId, LaunchQuery::GlobalSize);
        let id = b.convert_with(Conversion::UNSIGNED, id, Scalar::I32);
        let places = lane_places(b, pointer, ty).into_iter();
        let lanes: Vec<Value> =
            places.map(|place| self.take_lane(b, place, ty.element(), id, pass)).collect();
        b.construct(&lanes)
    }

    fn take_lane(&self, b: &mut Builder, place: Value, ty: Type, id: Value, pass: Value) -> Value {
        let (ballot, is_electing) = (b.rebase(place, self.winners, 1), Pass::Elect.is(b, pass));
        let stand = |b: &mut Builder| {
            update(b, AtomicOp::UMax, ballot, id);
            vec![b.bool(false)]
        };
        let wins = b.if_else(is_electing, stand, |b| {
            let winner = b.load(ballot, Type::I32);
            vec![b.compare(Predicate::Eq, winner, id)]
        });
        let take =
            |b: &mut Builder| vec![b.value(Op::Take(Access::aligned(ty.align())), &[place], ty)];
        b.if_else(wins[0], take, |b| vec![b.zero(ty)])[0]
    }
}
