//! The order in which a tree prefers its members in a tie.

use kerngrad_ir::*;

/// A member's number, perhaps with its bits reversed or flipped. Each is its own inverse.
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
        ranks.find(|rank| order.is_sorted_by_key(|&member| rank.apply(member)))
    }

    /// For each bit of the result, which bit of the operand it is.
    fn reversal(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.bits).zip((0..self.bits).rev())
    }

    fn flips(self) -> usize {
        if self.flipped { (1 << self.bits) - 1 } else { 0 }
    }

    fn apply(self, member: usize) -> usize {
        let reversed = self.reversal().map(|(to, from)| (member >> from & 1) << to).sum();
        (if self.reversed { reversed } else { member }) ^ self.flips()
    }

    pub(super) fn emit(self, b: &mut Builder, mut member: Value) -> Value {
        if self.reversed {
            member = self.reversal().fold(b.zero(Type::I32), |reversed, (to, from)| {
                let [to, from, one] = [to, from, 1].map(|number| b.int(Type::I32, number.into()));
                let shifted = b.int_op(IntOp::UShr, &[member, from]);
                let bit = b.and(shifted, one);
                let placed = b.int_op(IntOp::Shl, &[bit, to]);
                b.or(reversed, placed)
            });
        }
        let flips = b.int(Type::I32, self.flips() as i64);
        b.int_op(IntOp::Xor, &[member, flips])
    }
}
