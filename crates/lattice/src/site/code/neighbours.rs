//! The IR that reads a field at a neighbour, through the tables of a stencil.

use kerngrad_ir::*;

use super::{SiteCode, entry, times_plus};
use crate::element::Shape;
use crate::site::Offset;
use crate::site::parameters::Fact;

/// Where a site reads for one offset.
#[derive(Clone, Copy)]
pub(super) enum Neighbour {
    Slot(Value),
    /// Each work-item reads its own lane of the block that starts at this slot. Its number is then
    /// with the work-item `holder`, if that may be another.
    Block {
        start: Value,
        holder: Option<Value>,
    },
}

impl SiteCode {
    pub(super) fn load_neighbour(
        &mut self,
        b: &mut Builder,
        buffer: Value,
        shape: Shape,
        offset: Offset,
        component: usize,
    ) -> Value {
        let (start, lane, holder) = match self.neighbour(b, offset) {
            Neighbour::Slot(slot) => {
                let (start, lane) = self.split(b, slot);
                (start, lane, None)
            }
            Neighbour::Block { start, holder } => (start, self.lane, holder),
        };
        let number = times_plus(b, start, shape.components(), lane);
        let first = self.component(b, buffer, shape, component);
        let pointer = b.offset(first, number, shape.scalar.bytes());
        let value = b.load(pointer, shape.scalar.into());
        holder.map_or(value, |it| b.collective(Scope::SubGroup, Collective::Shuffle, &[value, it]))
    }

    fn neighbour(&mut self, b: &mut Builder, offset: Offset) -> Neighbour {
        if let Some(link) = self.offsets.iter().position(|&known| known == offset) {
            return self.neighbours[link];
        }
        let b = &mut b.at(self.prologue);
        let [base, slot] = self.look_up(b, self.offsets.len());
        let neighbour = if self.geometry.permutes && self.geometry.keeps_blocks(offset) {
            let holder = self.geometry.crosses_parts(offset).then(|| {
                // In printed source, a sub-group may hold several blocks.
                let member = b.group(GroupQuery::SubGroupLocalId);
                let (first, (_, lane)) = (b.sub(member, self.lane), self.split(b, slot));
                b.add(first, lane)
            });
            Neighbour::Block { start: self.split(b, base).0, holder }
        } else {
            Neighbour::Slot(slot)
        };
        self.offsets.push(offset);
        self.neighbours.push(neighbour);
        neighbour
    }

    /// The first slot of a slot's block, and its lane.
    fn split(&self, b: &mut Builder, slot: Value) -> (Value, Value) {
        let mask = b.int(Type::I32, self.geometry.lanes as i64 - 1);
        let lane = b.and(slot, mask);
        (b.sub(slot, lane), lane)
    }

    /// The slots of the neighbours of the block's first site, and of this one.
    fn look_up(&mut self, b: &mut Builder, link: usize) -> [Value; 2] {
        let [links, count, patterns] =
            [Fact::Links, Fact::LinkCount, Fact::Patterns].map(|fact| self.fact(b, fact));
        let first = b.mul(self.block, count);
        let own = b.offset(links, first, 8);
        let [base, pattern] = [0, 1].map(|part| {
            let index = b.int(Type::I32, 2 * link as i64 + part);
            entry(b, own, index)
        });
        let pattern = b.offset(patterns, pattern, 4);
        let distance = entry(b, pattern, self.lane);
        let slot = b.add(base, distance);
        [base, b.named("neighbour", slot)]
    }
}
