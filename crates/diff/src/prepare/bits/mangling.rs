//! Refuses floats that are computed through their bits.
//!
//! The analysis marks the bits of each integer that follow an active float closely. Signs and
//! exponents do not: they are piecewise constant, so zero is their true derivative. Nor do hashes.

use kerngrad_ir::{Diagnostic, Function, Inst, InstData, IntOp, Op, Scalar, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::words::{lane_bits, possible_ones};
use crate::prepare::Activity;
use crate::prepare::contents::Contents;
use crate::prepare::links::{Pointees, handed_on};

/// A product with an odd constant of so many bits is a hash, if it overflows too.
const HASH_FACTOR_BITS: u32 = 16;

pub fn refuse_mangling(
    f: &Function,
    wrt: &[Value],
    of: &[Value],
    contents: &Contents,
) -> Result<(), Diagnostic> {
    let insts = f.walk(f.body);
    let mut exits: Vec<Inst> =
        insts.iter().copied().filter(|&inst| makes_float(f, inst, contents.suspects())).collect();
    // A mangled float that is not useful may be mangled again into one that is.
    let mut sources = wrt.to_vec();
    while !exits.is_empty() {
        let activity = Activity::of(f, &sources, of);
        let marks = [Origin::Mantissa, Origin::Rounding]
            .map(|origin| Marks::of(f, &insts, origin, &activity, contents));
        let is_mangled = |&inst: &Inst| marks.iter().any(|marks| marks.reach(inst));
        let (mangled, rest): (Vec<Inst>, Vec<Inst>) = exits.into_iter().partition(is_mangled);
        if let Some(&inst) = mangled.iter().find(|&&inst| activity.is_useful(f[inst].results[0])) {
            let message = "this float is computed through its bits, which has no derivative";
            return Err(Diagnostic::new(f[inst].location, message).with_help(
                "compute it with float arithmetic or a built-in, such as `native_exp`, \
                 `native_rsqrt`, `frexp` or `ldexp`; or give its function `NAME` a rule, \
                 `NAME_pushforward`, or the mark `__attribute__((annotate(\"numerical\")))`",
            ));
        }
        sources.extend(mangled.iter().map(|&inst| f[inst].results[0]));
        exits = if mangled.is_empty() { Vec::new() } else { rest };
    }
    Ok(())
}

/// Whether `inst` makes a suspect float out of bits.
fn makes_float(f: &Function, inst: Inst, suspects: &Activity) -> bool {
    let InstData { op, args, results, .. } = &f[inst];
    let from_bits = *op == Op::Bitcast || (matches!(op, Op::Convert(_)) && f.ty(args[0]).is_int());
    from_bits && f.ty(results[0]).is_float() && suspects.is_active(results[0])
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// The mantissa of a varied float, which must not become any part of a float.
    Mantissa,
    /// A varied float converted to an integer, which must not become a mantissa.
    Rounding,
}

/// A mask for each lane.
type Lanes = Vec<u64>;

struct Marks<'a> {
    f: &'a Function,
    origin: Origin,
    activity: &'a Activity,
    contents: &'a Contents,
    pointees: Pointees,
    values: FxHashMap<Value, Lanes>,
    /// The roots that marked integers are written to.
    memory: FxHashSet<Value>,
    changed: bool,
}

impl<'a> Marks<'a> {
    fn of(
        f: &'a Function,
        insts: &[Inst],
        origin: Origin,
        activity: &'a Activity,
        contents: &'a Contents,
    ) -> Self {
        let (pointees, (values, memory)) = (Pointees::of(f), Default::default());
        let mut marks =
            Self { f, origin, activity, contents, pointees, values, memory, changed: true };
        while std::mem::take(&mut marks.changed) {
            insts.iter().for_each(|&inst| marks.visit(inst));
        }
        marks
    }

    /// Whether marked bits reach the float that `inst` makes, where they must not.
    fn reach(&self, inst: Inst) -> bool {
        let (operand, ty) = (self.f[inst].args[0], self.f.ty(self.f[inst].results[0]));
        match self.origin {
            Origin::Mantissa => self.any(operand),
            Origin::Rounding if self.f[inst].op != Op::Bitcast => false,
            Origin::Rounding => {
                self.regrouped(operand, ty).iter().any(|lane| lane & mantissa(ty) != 0)
            }
        }
    }

    fn get(&self, value: Value) -> Lanes {
        let ty = self.f.ty(value);
        let is_source = self.origin == Origin::Mantissa && self.activity.is_varied(value);
        let unmarked = || vec![if is_source { mantissa(ty) } else { 0 }; ty.lanes().into()];
        self.values.get(&value).cloned().unwrap_or_else(unmarked)
    }

    fn any(&self, value: Value) -> bool {
        self.get(value).iter().any(|&lane| lane != 0)
    }

    fn mark(&mut self, value: Value, lanes: &[u64]) {
        let (ty, old) = (self.f.ty(value), self.get(value));
        let new: Lanes =
            old.iter().zip(lanes).map(|(old, new)| old | new & lane_bits(ty)).collect();
        if ty.is_int() && new != old {
            self.values.insert(value, new);
            self.changed = true;
        }
    }

    fn visit(&mut self, inst: Inst) {
        let f = self.f;
        let InstData { op, args, results, .. } = &f[inst];
        for (from, to) in handed_on(f, inst) {
            self.mark(to, &self.get(from));
        }
        if op.accesses_memory() {
            self.access(inst);
        } else if let &[result] = results.as_slice()
            && f.ty(result).is_int()
            && !op.has_regions()
        {
            let lanes = match *op {
                Op::Bitcast => self.regrouped(args[0], f.ty(result)),
                Op::Construct => args.iter().flat_map(|&arg| self.get(arg)).collect(),
                Op::Extract(lane) => vec![self.get(args[0])[usize::from(lane)]],
                Op::Collective(..) => self.get(args[0]),
                Op::Add | Op::Sub | Op::Mul | Op::Int(_) | Op::Select | Op::Convert(_) => {
                    (0..f.ty(result).lanes()).map(|lane| self.lane(inst, lane)).collect()
                }
                _ => return,
            };
            self.mark(result, &lanes);
        }
    }

    fn access(&mut self, inst: Inst) {
        let f = self.f;
        let InstData { op, args, results, .. } = &f[inst];
        let holds_marks =
            |pointer| self.pointees.roots(f, pointer).iter().any(|root| self.memory.contains(root));
        let writes_marks = match op {
            Op::CopyBytes(_) => holds_marks(args[1]) || self.holds_mantissas(args[1]),
            _ => args[1..].iter().any(|&arg| f.ty(arg).is_int() && self.any(arg)),
        };
        if let Some(&result) = results.first().filter(|&&result| f.ty(result).is_int()) {
            let lanes =
                if holds_marks(args[0]) { vec![u64::MAX; 16] } else { self.floats_read(inst) };
            self.mark(result, &lanes);
        }
        if writes_marks {
            for root in self.pointees.roots(f, args[0]) {
                self.changed |= self.memory.insert(root);
            }
        }
    }

    fn holds_mantissas(&self, pointer: Value) -> bool {
        let roots = self.pointees.roots(self.f, pointer);
        self.origin == Origin::Mantissa && roots.iter().any(|&root| self.activity.is_varied(root))
    }

    fn floats_read(&self, inst: Inst) -> Lanes {
        let ty = self.f.ty(self.f[inst].results[0]);
        let mut bytes = vec![0; ty.bytes() as usize];
        if self.holds_mantissas(self.f[inst].args[0]) {
            for (offset, scalar) in self.contents.under(self.f, inst) {
                for (at, marks) in (offset..).zip(mantissa(scalar.into()).to_le_bytes()) {
                    let byte = usize::try_from(at).ok().and_then(|at| bytes.get_mut(at));
                    byte.into_iter().for_each(|byte| *byte |= marks);
                }
            }
        }
        group(&bytes, ty)
    }

    fn regrouped(&self, value: Value, ty: Type) -> Lanes {
        let size = self.f.ty(value).element().bytes() as usize;
        let lanes = self.get(value).into_iter();
        let bytes: Vec<u8> =
            lanes.flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect();
        group(&bytes, ty)
    }

    fn lane(&self, inst: Inst, lane: u8) -> u64 {
        use IntOp::*;
        let f = self.f;
        let InstData { op, args, results, .. } = &f[inst];
        let marks = |&value: &Value| self.get(value).get(usize::from(lane)).copied().unwrap_or(0);
        let union = args.iter().map(marks).fold(0, |union, marks| union | marks);
        let constant = args.iter().rev().find_map(|&arg| f.as_constant(arg)).map(|c| c.bits);
        let amount = args.get(1).and_then(|&by| f.as_int(by)).filter(|by| (0..64).contains(by));
        match (op, constant, amount) {
            (Op::Convert(_), ..) if f.ty(args[0]).is_float() => {
                let is_source = self.origin == Origin::Rounding && self.activity.is_varied(args[0]);
                if is_source { u64::MAX } else { 0 }
            }
            _ if union == 0 => 0,
            (Op::Int(And), ..) => union & possible_ones(f, results[0], lane, 4),
            (Op::Int(Or), Some(ones), _) => union & !ones,
            (Op::Int(Shl), _, Some(by)) => union << by,
            (Op::Int(UShr | SShr), _, Some(by)) => union >> by,
            (Op::Mul | Op::Int(WrappingMul), Some(factor @ 1..), _) => {
                multiplied(union, factor, f.ty(results[0]))
            }
            (Op::Add | Op::Sub | Op::Select | Op::Convert(_), ..) => union,
            (Op::Int(WrappingAdd | WrappingSub | Or | Xor | Not | Abs), ..) => union,
            (Op::Int(SMin | SMax | UMin | UMax), ..) => union,
            _ => u64::MAX,
        }
    }
}

fn multiplied(marks: u64, factor: u64, ty: Type) -> u64 {
    // A small negative factor has as few digits as its magnitude.
    let magnitude = factor.min(factor.wrapping_neg() & lane_bits(ty));
    let digits = |number: u64| u64::BITS - number.leading_zeros();
    let overflows = digits(marks) + digits(magnitude) > digits(lane_bits(ty)) + 4;
    if factor % 2 == 1 && digits(magnitude) >= HASH_FACTOR_BITS && overflows {
        return 0;
    }
    let shifts = magnitude.trailing_zeros()..digits(magnitude);
    shifts.fold(0, |product, by| product | marks << by)
}

fn mantissa(ty: Type) -> u64 {
    match ty.scalar() {
        Some(Scalar::F16) => (1 << 10) - 1,
        Some(Scalar::F32) => (1 << 23) - 1,
        Some(Scalar::F64) => (1 << 52) - 1,
        _ => 0,
    }
}

fn group(bytes: &[u8], ty: Type) -> Lanes {
    let lanes = bytes.chunks(ty.element().bytes() as usize);
    lanes
        .map(|lane| lane.iter().rev().fold(0, |marks, &byte| marks << 8 | u64::from(byte)))
        .collect()
}
