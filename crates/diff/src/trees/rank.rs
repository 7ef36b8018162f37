//! The order in which a tree prefers its members in a tie.

use kerngrad_ir::*;

use crate::prepare::Precedence;

/// The bits of a member's number are the digits of its rank. In base two, compilers would make
/// them a reversal of bits, which Oclgrind lacks.
const BASE: i64 = 3;

/// A member's number, perhaps with its bits reversed or flipped.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    bits: u32,
    reversed: bool,
    flipped: bool,
}

impl Rank {
    /// The one that rises along `order`, which has each member once.
    pub(super) fn of(order: &[usize]) -> Option<Self> {
        let bits = order.len().next_power_of_two().trailing_zeros();
        let mut ranks = [false, true]
            .into_iter()
            .flat_map(|reversed| [false, true].map(|flipped| Self { bits, reversed, flipped }));
        ranks.find(|rank| order.is_sorted_by_key(|&member| rank.digits(member)))
    }

    /// Which bits count, from the most to the least.
    fn positions(self) -> impl Iterator<Item = u32> {
        (0..self.bits).map(move |nth| if self.reversed { nth } else { self.bits - 1 - nth })
    }

    fn digits(self, member: usize) -> Vec<bool> {
        self.positions().map(|position| (member >> position & 1 == 1) != self.flipped).collect()
    }

    pub(super) fn precedence(self, b: &mut Builder) -> Precedence {
        let member = b.member(Scope::WorkGroup);
        let source = if self.flipped { b.not(member) } else { member };
        let [one, base, span, mask] =
            [1, BASE, 1 << self.bits, (1 << self.bits) - 1].map(|number| b.int(Type::I32, number));
        let rank = self.positions().fold(b.zero(Type::I32), |higher, position| {
            let position = b.int(Type::I32, position.into());
            let shifted = b.int_op(IntOp::UShr, &[source, position]);
            let (higher, digit) = (b.mul(higher, base), b.and(shifted, one));
            b.add(higher, digit)
        });
        let above = b.mul(rank, span);
        Precedence { key: b.add(above, member), mask }
    }
}
