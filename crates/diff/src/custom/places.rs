//! Fixed places behind a function's pointer parameters.

use kerngrad_ir::*;
use kerngrad_opt::trips;

use super::signature::{is_buffer, layout};
use crate::memory::{Touch, accessed_type, touches};

/// The longest loop that is unrolled to fix the places that it reaches.
const MAX_TRIPS: u64 = 16;
const MAX_UNROLLED: usize = 1 << 14;

/// A place behind a pointer parameter.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub param: usize,
    pub offset: i64,
    pub ty: Type,
}

impl Slot {
    pub fn lanes(self) -> impl Iterator<Item = Self> {
        let ty = self.ty.element();
        let at = move |lane| self.offset + i64::from(lane) * ty.bytes() as i64;
        (0..self.ty.lanes()).map(move |lane| Self { offset: at(lane), ty, ..self })
    }

    pub fn overlaps(self, other: Self) -> bool {
        let end = |slot: Self| slot.offset + slot.ty.bytes() as i64;
        self.param == other.param && self.offset < end(other) && other.offset < end(self)
    }

    pub fn load(self, b: &mut Builder, base: Value) -> Value {
        let place = b.offset_bytes(base, self.offset);
        b.load(place, self.ty)
    }

    /// Its value in the builder's function, whether that takes the parameter by value or not.
    pub fn read(self, b: &mut Builder) -> Value {
        match b.f.param_values()[self.param] {
            base if b.ty(base).is_pointer() => self.load(b, base),
            value => b.extract(value, (self.offset as u64 / self.ty.bytes()) as u8),
        }
    }

    pub fn store(self, b: &mut Builder, base: Value, value: Value) {
        let place = b.offset_bytes(base, self.offset);
        b.store(place, value);
    }
}

/// The place that an access reaches, if it is a fixed one behind a parameter.
pub fn slot(f: &Function, inst: Inst) -> Option<Slot> {
    let (ty, address) = (accessed_type(f, inst)?, f.address(f[inst].args[0]));
    let param = f.param_index(address.root)?;
    let is_fixed = address.terms.is_empty() && (0..1 << 20).contains(&address.constant);
    is_fixed.then_some(Slot { param, offset: address.constant, ty })
}

/// The floats of the one element that a parameter holds or points to.
pub fn declared_floats(f: &Function, param: usize) -> Vec<Slot> {
    let floats = layout(f, param).leaves().into_iter().filter(|leaf| leaf.ty.is_float());
    floats.map(|leaf| Slot { param, offset: leaf.offset as i64, ty: leaf.ty }).collect()
}

/// Whether the place holds just the floats that the parameter's type has there.
pub fn is_as_declared(f: &Function, place: Slot) -> bool {
    let (floats, size) = (declared_floats(f, place.param), layout(f, place.param).size().max(1));
    place.lanes().all(|lane| {
        let lane = Slot { offset: lane.offset % size as i64, ..lane };
        match lane.ty.is_float() {
            true => floats.contains(&lane),
            false => !floats.iter().any(|float| float.overlaps(lane)),
        }
    })
}

/// Unrolls the short constant loops that hold a chosen access through a pointer parameter.
pub fn fix_places(f: &mut Function, is_chosen: impl Fn(&Touch) -> bool) {
    while f.walk(f.body).len() < MAX_UNROLLED {
        let nesting = Nesting::of(f);
        let is_loose = |touch: &Touch| {
            f.param_index(touch.root).is_some_and(|param| is_buffer(f, param))
                && slot(f, touch.inst).is_none()
        };
        let loose = touches(f).into_iter().filter(|touch| is_chosen(touch) && is_loose(touch));
        let mut loops =
            loose.flat_map(|it| Vec::from_iter(nesting.loops(f, nesting.parent(it.inst))));
        let is_short = |&inst: &Inst| trips::constant(f, inst).is_some_and(|it| it <= MAX_TRIPS);
        let Some(chosen) = loops.find(is_short) else { return };
        f.rewrite(|b, inst| (inst == chosen).then(|| trips::unroll(b, inst)));
        kerngrad_opt::simplify(f);
    }
}
