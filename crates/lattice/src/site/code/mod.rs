//! The IR that finds a site, its neighbours and their numbers.
//!
//! A row of a work-group runs one block. Extents and neighbours are arguments, so one compiled
//! kernel serves lattices of any size.

mod neighbours;

use kerngrad_ir::*;
use neighbours::Neighbour;

use super::parameters::Fact;
use super::{Offset, Signature, Slot};
use crate::element::Shape;
use crate::lattice::geometry::Geometry;

/// The blocks in a work-group.
pub(super) const ROWS: usize = 8;

/// What the code of one site can ask for, in any of its regions, and along the lattice's own axes.
pub(crate) struct SiteCode {
    geometry: Geometry,
    signature: Signature,
    /// What runs before the site's own code, and so is visible to all of it.
    prologue: Region,
    block: Value,
    lane: Value,
    pub(super) facts: Vec<(Fact, Value)>,
    /// The offsets that are read at, and the neighbour there.
    pub(super) offsets: Vec<Offset>,
    neighbours: Vec<Neighbour>,
    /// Those offsets for each input.
    pub(super) reach: Vec<Vec<Offset>>,
    parameters: Vec<Value>,
}

impl SiteCode {
    pub(super) fn write(
        f: &mut Function,
        geometry: &Geometry,
        signature: &Signature,
        body: impl FnOnce(&mut Builder, &mut Self),
    ) -> Self {
        let (outermost, prologue, own) = (f.body, f.add_region(), f.add_region());
        let parameters = signature.declare(f);
        let mut b = Builder::new(f, outermost);
        let lane = id(&mut b, "lane", LaunchQuery::LocalId, 0);
        let mut code = Self {
            geometry: geometry.clone(),
            signature: signature.clone(),
            prologue,
            block: lane,
            lane,
            facts: Vec::new(),
            offsets: Vec::new(),
            neighbours: Vec::new(),
            reach: vec![Vec::new(); signature.inputs.len()],
            parameters,
        };
        let is_site = code.find_block(&mut b);
        body(&mut b.at(own), &mut code);
        let own = std::mem::take(&mut b.f[own].insts);
        b.f[prologue].insts.extend(own);
        let nothing = b.f.add_region();
        b.branch(is_site, [prologue, nothing]);
        code
    }

    /// Returns whether the work-item has a site.
    fn find_block(&mut self, b: &mut Builder) -> Value {
        let group = id(b, "group", LaunchQuery::GroupId, 0);
        let within = id(b, "within", LaunchQuery::LocalId, 1);
        let row = times_plus(b, group, ROWS, within);
        let (blocks, count) = (self.fact(b, Fact::Blocks), self.fact(b, Fact::BlockCount));
        self.block = entry(b, blocks, row);
        b.named("block", self.block);
        let is_row = b.compare(Predicate::Lt, row, count);
        if self.geometry.sites().is_multiple_of(self.geometry.lanes) {
            return is_row;
        }
        let slot = times_plus(b, self.block, self.geometry.lanes, self.lane);
        let sites = self.fact(b, Fact::Sites);
        let is_filled = b.compare(Predicate::Lt, slot, sites);
        b.and(is_row, is_filled)
    }

    /// One component of a field at `offset` from the site. It is zero beyond an open boundary.
    pub fn load(
        &mut self,
        b: &mut Builder,
        field: Slot,
        offset: Offset,
        component: usize,
    ) -> Value {
        let (buffer, shape) = self.field(field);
        if offset == [0; 4] {
            let pointer = self.here(b, buffer, shape, component);
            return b.load(pointer, shape.scalar.into());
        }
        let Slot::Input(input) = field else { unreachable!("the trace refuses a race") };
        if !self.reach[input].contains(&offset) {
            self.reach[input].push(offset);
        }
        self.load_neighbour(b, buffer, shape, offset, component)
    }

    pub fn store(&mut self, b: &mut Builder, output: usize, component: usize, value: Value) {
        let (buffer, shape) = self.field(Slot::Output(output));
        let pointer = self.here(b, buffer, shape, component);
        b.store(pointer, value);
    }

    pub fn scalar(&self, b: &mut Builder, index: usize) -> Value {
        let Signature { inputs, outputs, scalars } = &self.signature;
        let after_fields = &self.parameters[inputs.len() + outputs.len()..];
        if !self.signature.has_table() {
            return after_fields[index];
        }
        let (ty, pointer) = (scalars[index].1, b.offset_bytes(after_fields[0], 8 * index as i64));
        let word = b.load(pointer, Type::I64);
        let bits = b.convert(word, if ty.bytes() == 4 { Scalar::I32 } else { Scalar::I64 });
        if ty.is_float() { b.value(Op::Bitcast, &[bits], ty) } else { bits }
    }

    /// The global coordinate at `offset` from the site, as `i32`. It wraps on a periodic axis.
    pub fn coordinate(&mut self, b: &mut Builder, offset: Offset, axis: usize) -> Value {
        let table = self.fact(b, Fact::Coordinates);
        let shape = Shape { rows: 4, ..Shape::real(Scalar::I32) };
        let pointer = self.here(b, table, shape, axis);
        let (own, step) = (b.load(pointer, Type::I32), b.int(Type::I32, offset[axis].into()));
        if offset[axis] == 0 || self.geometry.open[axis] {
            return b.int_op(IntOp::WrappingAdd, &[own, step]);
        }
        // The step is reduced first, so that all lanes share its divisions.
        let extent = self.fact(b, Fact::Extent(axis));
        let step = b.int_op(IntOp::SRem, &[step, extent]);
        let step = b.add(step, extent);
        let step = b.int_op(IntOp::SRem, &[step, extent]);
        let moved = b.add(own, step);
        let (is_within, wrapped) = (b.compare(Predicate::Lt, moved, extent), b.sub(moved, extent));
        b.select(is_within, moved, wrapped)
    }

    /// Whether `offset` from the site is short of every open boundary.
    pub fn inside(&mut self, b: &mut Builder, offset: Offset) -> Value {
        let open = self.geometry.open;
        let axes = (0..4).filter(|&axis| open[axis] && offset[axis] != 0);
        axes.fold(b.bool(true), |inside, axis| {
            let (at, extent) = (self.coordinate(b, offset, axis), self.fact(b, Fact::Extent(axis)));
            let is_within = b.compare(Predicate::ULt, at, extent);
            b.and(inside, is_within)
        })
    }

    fn field(&self, field: Slot) -> (Value, Shape) {
        let Signature { inputs, outputs, .. } = &self.signature;
        match field {
            Slot::Input(index) => (self.parameters[index], inputs[index].1),
            Slot::Output(index) => (self.parameters[inputs.len() + index], outputs[index].1),
        }
    }

    fn component(&self, b: &mut Builder, block: Value, shape: Shape, component: usize) -> Value {
        let first = b.int(Type::I32, (component * self.geometry.lanes) as i64);
        b.offset(block, first, shape.scalar.bytes())
    }

    fn here(&self, b: &mut Builder, buffer: Value, shape: Shape, component: usize) -> Value {
        let number = times_plus(b, self.block, self.geometry.lanes * shape.components(), self.lane);
        let site = b.offset(buffer, number, shape.scalar.bytes());
        self.component(b, site, shape, component)
    }

    fn fact(&mut self, b: &mut Builder, fact: Fact) -> Value {
        if let Some(&(_, value)) = self.facts.iter().find(|(known, _)| *known == fact) {
            return value;
        }
        let value = fact.declare(b.f);
        self.facts.push((fact, value));
        value
    }
}

fn id(b: &mut Builder, name: &str, query: LaunchQuery, dimension: u8) -> Value {
    let id = b.launch(query, dimension);
    let id = b.convert(id, Scalar::I32);
    b.named(name, id)
}

fn entry(b: &mut Builder, table: Value, index: Value) -> Value {
    let pointer = b.offset(table, index, 4);
    b.load(pointer, Type::I32)
}

fn times_plus(b: &mut Builder, x: Value, factor: usize, term: Value) -> Value {
    let factor = b.int(Type::I32, factor as i64);
    let product = b.mul(x, factor);
    b.add(product, term)
}
