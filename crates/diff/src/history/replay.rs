//! Replay: a loop's history is made just before it is used, by running the loop again.

use kerngrad_ir::*;

use super::primal::Primal;
use super::slice::{Extent, Slice};
use super::stack::{from_storage, storage_scalar, to_storage};
use crate::edit::{insert, name_or, position};
use crate::reverse::{Mirrors, index, trip_counter, trip_number};

/// A replayed loop is unrolled, so that its arrays can be registers, up to this many instructions.
const UNROLLED_SIZE: u64 = 3000;

/// A loop whose kept values can all be computed again from its inputs.
pub(super) struct Replay<'a> {
    inst: Inst,
    /// Defined directly in the loop's body.
    kept: &'a [Value],
    slice: Slice,
}

impl<'a> Replay<'a> {
    pub fn of(f: &Function, primal: &Primal, inst: Inst, kept: &'a [Value]) -> Option<Self> {
        let values = [kept, &[index(f, inst)]].concat();
        let slice = Slice::of(f, primal, Extent::Loop(inst), &values, &[], &[])?;
        Some(Self { inst, kept, slice })
    }

    pub fn insts(&self) -> impl Iterator<Item = Inst> {
        self.slice.insts.iter().copied()
    }

    /// Runs the whole loop again before its reverse, keeping each of at most `trips` trips in
    /// private arrays. Returns the kept values as the reverse trip reads them.
    pub fn into_arrays(
        self,
        f: &mut Function,
        primal: &Primal,
        mirrors: &Mirrors,
        trips: u64,
    ) -> Vec<Value> {
        let reverse = mirrors.loops[&self.inst];
        let outside = mirrors.regions[&primal.nesting.parent(self.inst)];
        let (location, arrays) = (f[self.inst].location, self.arrays(f, trips));
        let (copy, map) = insert(f, outside, position(f, outside, reverse), location, |b| {
            self.run(b, &arrays, |b, index| trip_number(b, self.inst, index))
        });
        if f[self.inst].op == Op::Loop {
            f[reverse].args[1] = map.get(trip_counter(f, self.inst).result);
        }
        let is_fixed = f[reverse].args[..3].iter().all(|&bound| f.as_int(bound).is_some());
        let body = f.walk(f[reverse].regions[0]);
        let size: u64 =
            body.iter().copied().chain(self.insts()).map(|inst| size(&f[inst].op)).sum();
        let is_small = size * trips <= UNROLLED_SIZE;
        if is_fixed && is_small && !body.iter().any(|&inst| f[inst].op.is_loop()) {
            for inst in [copy, reverse] {
                if let Op::For(counting) = &mut f[inst].op {
                    counting.unroll = true;
                }
            }
        }
        insert(f, f[reverse].regions[0], 0, location, |b| {
            let trip = trip_number(b, self.inst, b.f[b.region].params[0]);
            self.read(b, &arrays, trip)
        })
    }

    /// Runs the loop again from its start for every reverse trip: quadratic time, but no memory.
    pub fn for_each_trip(self, f: &mut Function, mirrors: &Mirrors) -> Vec<Value> {
        let mirror = f[mirrors.loops[&self.inst]].regions[0];
        let (last, arrays) = (f[mirror].params[0], self.arrays(f, 1));
        insert(f, mirror, 0, f[self.inst].location, |b| {
            let (slot, one) = (b.zero(Type::I32), b.int(b.ty(last), 1));
            let end = b.int_op(IntOp::WrappingAdd, &[last, one]);
            let (copy, map) = self.run(b, &arrays, |_, _| slot);
            match b.f[copy].op {
                Op::For(counting) if counting.descending => b.f[copy].args[0] = last,
                Op::For(_) => b.f[copy].args[1] = end,
                _ => {
                    let (body, trip) = (b.f[copy].regions[0], map.get(index(b.f, self.inst)));
                    b.f[body].yields[0] = b.at(body).compare(Predicate::Lt, trip, last);
                }
            }
            self.read(b, &arrays, slot)
        })
    }

    fn arrays(&self, f: &mut Function, length: u64) -> Vec<Value> {
        let array = |&value: &Value| {
            let layout = Layout::array(Layout::of(stored_type(f.ty(value))), length.max(1));
            let name = format!("{}_history", name_or(f, value, "value"));
            f.add_variable(&name, Space::Private, Variable::new(layout))
        };
        self.kept.iter().map(array).collect()
    }

    fn run(
        &self,
        b: &mut Builder,
        arrays: &[Value],
        slot: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> (Inst, ValueMap) {
        let mut map = ValueMap::default();
        for &array in arrays {
            b.effect(Op::Forget, &[array]);
        }
        let copy = self.slice.copy_control(b, self.inst, &mut map);
        let b = &mut b.at(b.f[copy].regions[0]);
        let slot = slot(b, map.get(index(b.f, self.inst)));
        for (&value, &array) in self.kept.iter().zip(arrays) {
            let stored = to_storage(b, map.get(value));
            let place = b.offset(array, slot, b.ty(stored).align());
            b.store(place, stored);
        }
        (copy, map)
    }

    fn read(&self, b: &mut Builder, arrays: &[Value], slot: Value) -> Vec<Value> {
        let read = |(&value, &array): (&Value, &Value)| {
            let ty = stored_type(b.ty(value));
            let place = b.offset(array, slot, ty.align());
            let stored = b.load(place, ty);
            from_storage(b, stored, b.ty(value))
        };
        self.kept.iter().zip(arrays).map(read).collect()
    }
}

fn stored_type(ty: Type) -> Type {
    ty.with_scalar(storage_scalar(ty))
}

/// About how many instructions a GPU's compiler makes of an operation.
fn size(op: &Op) -> u64 {
    use MathFn::*;
    match op {
        Op::Math(Clamp | Dot | Fabs | Fma | Fmax | Fmin | Mad | Mix, _) => 1,
        Op::Div
        | Op::Math(Exp | Exp2 | Recip | Rsqrt | Sqrt, _)
        | Op::Math(_, Accuracy::Native) => 8,
        Op::Math(..) => 100,
        _ => 1,
    }
}
