//! Splits the source's own vectors into their components, each of which then has its own shape.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::prelude::{CType, lane_name};

/// A vector parameter becomes a pointer to its bytes.
pub fn split_vectors(f: &mut Function) {
    let (body, mut splitter) = (f.body, Splitter(FxHashMap::default()));
    let insts = std::mem::take(&mut f[body].insts);
    let b = &mut Builder::new(f, body);
    for param in std::mem::take(&mut b.f[body].params) {
        let ty = b.ty(param);
        if ty.is_vector() {
            let pointer = b.f.add_region_param(body, Type::Pointer(Space::Constant));
            b.f[pointer].name = b.f[param].name.clone();
            let parts = load(b, Access::aligned(1), pointer, ty);
            splitter.define(b.f, param, parts);
        } else {
            b.f[body].params.push(param);
        }
    }
    insts.into_iter().for_each(|inst| splitter.inst(b, inst));
}

/// The scalars that stand for each value that has been replaced.
struct Splitter(FxHashMap<Value, Vec<Value>>);

impl Splitter {
    fn parts(&self, b: &mut Builder, value: Value) -> Vec<Value> {
        match (self.0.get(&value), b.ty(value)) {
            (Some(parts), _) => parts.clone(),
            (None, ty) if ty.is_vector() => {
                let bits = b.f.as_constant(value).map_or(0, |constant| constant.bits);
                vec![b.int(ty.element(), bits as i64); ty.lanes().into()]
            }
            _ => vec![value],
        }
    }

    fn all_parts(&self, b: &mut Builder, values: &[Value]) -> Vec<Value> {
        values.iter().flat_map(|&value| self.parts(b, value)).collect()
    }

    fn define(&mut self, f: &mut Function, value: Value, parts: Vec<Value>) {
        let (name, lanes) = (f[value].name.clone(), f.ty(value).lanes());
        for (lane, &part) in (0..).zip(&parts) {
            let is_named = matches!(f[part].def, Def::Result(_) | Def::Param(_));
            if let Some(name) = name.as_ref().filter(|_| is_named && lanes > 1) {
                f[part].name.get_or_insert(format!("{name}_{}", lane_name(lane, lanes)).into());
            }
        }
        self.0.insert(value, parts);
    }

    /// Replaces the vectors among `values` by scalars that `add` makes.
    fn redefine(
        &mut self,
        f: &mut Function,
        values: Vec<Value>,
        mut add: impl FnMut(&mut Function, Type) -> Value,
    ) -> Vec<Value> {
        let mut scalars = Vec::new();
        for value in values {
            let ty = f.ty(value);
            if ty.is_vector() {
                let parts = Vec::from_iter((0..ty.lanes()).map(|_| add(f, ty.element())));
                scalars.extend(&parts);
                self.define(f, value, parts);
            } else {
                scalars.push(value);
            }
        }
        scalars
    }

    fn region(&mut self, b: &mut Builder, region: Region) {
        let RegionData { params, insts, yields } = std::mem::take(&mut b.f[region]);
        b.f[region].params = self.redefine(b.f, params, |f, ty| f.add_region_param(region, ty));
        insts.into_iter().for_each(|inst| self.inst(&mut b.at(region), inst));
        b.f[region].yields = self.all_parts(b, &yields);
    }

    fn inst(&mut self, b: &mut Builder, inst: Inst) {
        let InstData { op, args, results, regions, location } = b.f[inst].clone();
        b.location = location;
        let has_vectors = args.iter().chain(&results).any(|&value| b.ty(value).is_vector());
        if !has_vectors || op.has_regions() || matches!(op, Op::Printf(_)) {
            b.f[inst].args = self.all_parts(b, &args);
            regions.into_iter().for_each(|region| self.region(b, region));
            b.f[inst].results = self.redefine(b.f, results, |f, ty| f.add_result(inst, ty));
            return b.append(inst);
        }
        let parts = Vec::from_iter(args.iter().map(|&arg| self.parts(b, arg)));
        if let Op::Store(access) = op {
            for (lane, &part) in parts[1].iter().enumerate() {
                let place = component(b, parts[0][0], lane, b.ty(part));
                b.effect(Op::Store(access), &[place, part]);
            }
            return;
        }
        let ty = b.ty(results[0]);
        let scalars = match op {
            Op::Construct => parts.concat(),
            Op::Extract(lane) => vec![parts[0][usize::from(lane)]],
            Op::Load(access) => load(b, access, parts[0][0], ty),
            Op::Bitcast => reinterpret(b, &parts[0], ty),
            _ => Vec::from_iter((0..usize::from(ty.lanes())).map(|lane| {
                let operands = Vec::from_iter(parts.iter().map(|it| it[lane % it.len()]));
                b.value(op.clone(), &operands, ty.element())
            })),
        };
        self.define(b.f, results[0], scalars);
    }
}

fn component(b: &mut Builder, pointer: Value, lane: usize, ty: Type) -> Value {
    if lane == 0 { pointer } else { b.offset_bytes(pointer, lane as i64 * ty.bytes() as i64) }
}

fn load(b: &mut Builder, access: Access, pointer: Value, ty: Type) -> Vec<Value> {
    Vec::from_iter((0..ty.lanes()).map(|lane| {
        let place = component(b, pointer, lane.into(), ty.element());
        b.value(Op::Load(access), &[place], ty.element())
    }))
}

/// The components of a `ty` that has the bytes of `parts`.
fn reinterpret(b: &mut Builder, parts: &[Value], ty: Type) -> Vec<Value> {
    let [from, to] = [b.ty(parts[0]), ty.element()].map(|ty| CType::signed(ty).bits());
    let (from_bits, to_bits) = (from.scalar().bits(), to.scalar().bits());
    let parts = Vec::from_iter(parts.iter().map(|&part| b.bitcast(part, from.ty)));
    let resize = |b: &mut Builder, x| b.convert_with(Conversion::UNSIGNED, x, to.scalar());
    let shift = |b: &mut Builder, op, x, bits: u32| {
        let amount = b.int(b.ty(x), bits.into());
        if bits == 0 { x } else { b.int_op(op, &[x, amount]) }
    };
    Vec::from_iter((0..u32::from(ty.lanes())).map(|lane| {
        let first = (lane * to_bits / from_bits) as usize;
        let low = shift(b, IntOp::UShr, parts[first], lane * to_bits % from_bits);
        let low = resize(b, low);
        let bits = (1..to_bits / from_bits).fold(low, |bits, index| {
            let part = resize(b, parts[first + index as usize]);
            let part = shift(b, IntOp::Shl, part, index * from_bits);
            b.or(bits, part)
        });
        b.bitcast(bits, ty.element())
    }))
}
