//! What the registers of a piece of PTX hold.
//!
//! A register keeps the type of what was last written to it, so a float that is only moved stays one.

use kerngrad_ir::{
    Builder, Constant, Conversion, GroupQuery, IntOp, LaunchQuery, Op, Scalar, Space, Type, Value,
};
use rustc_hash::FxHashMap;

use super::statement::{Typed, parts};

pub struct Registers<'f> {
    pub b: Builder<'f>,
    values: FxHashMap<String, Option<Value>>,
    result_types: Vec<Type>,
}

impl<'f> Registers<'f> {
    pub fn new(b: Builder<'f>, results: &[Type], args: &[Value]) -> Self {
        let contents = results.iter().map(|_| None).chain(args.iter().copied().map(Some));
        let values = (0..).map(|number| format!("%{number}")).zip(contents).collect();
        Self { b, values, result_types: results.to_vec() }
    }

    /// `r<3>` stands for `r0`, `r1` and `r2`.
    pub fn declare(&mut self, names: Vec<&str>) {
        for name in names {
            let series = name.strip_suffix('>').and_then(|it| it.split_once('<'));
            let names = match series.and_then(|(stem, count)| Some((stem, count.parse().ok()?))) {
                Some((stem, count)) => (0..count).map(|n: u8| format!("{stem}{n}")).collect(),
                None => vec![name.into()],
            };
            self.values.extend(names.into_iter().map(|name| (name, None)));
        }
    }

    pub fn results(&mut self, types: &[Type]) -> Option<Vec<Value>> {
        types.iter().enumerate().map(|(number, &ty)| self.read(&format!("%{number}"), ty)).collect()
    }

    /// The type in which an instruction that only moves `typed` should treat this register.
    pub fn moved_type(&self, register: &str, typed: Typed) -> Type {
        let held = self.values.get(register).copied().flatten().map(|value| self.b.ty(value));
        let due =
            || self.result_types.get(register.strip_prefix('%')?.parse::<usize>().ok()?).copied();
        let fits = |ty: &Type| typed.kind == 'b' && ty.bytes() == typed.ty.bytes();
        held.or_else(due).filter(fits).unwrap_or(typed.ty)
    }

    pub fn read(&mut self, operand: &str, ty: Type) -> Option<Value> {
        if let Some(predicate) = operand.strip_prefix('!').filter(|_| ty.is_bool()) {
            return self.read(predicate, ty).map(|holds| self.b.not(holds));
        }
        let value = match self.values.get(operand) {
            Some(&value) => value?,
            None => match literal(operand, ty) {
                Some(constant) => self.b.f.constant(constant),
                None => self.special(operand)?,
            },
        };
        self.reinterpret(value, ty)
    }

    pub fn read_all(&mut self, operands: &[&str], ty: Type) -> Option<Vec<Value>> {
        operands.iter().map(|operand| self.read(operand, ty)).collect()
    }

    /// Reads `[register]` or `[register+offset]`.
    pub fn address(&mut self, operand: &str) -> Option<Value> {
        let inner = operand.strip_prefix('[')?.strip_suffix(']')?;
        let (base, offset) = inner.split_once('+').unwrap_or((inner, "0"));
        let base = self.read(base.trim(), Type::Pointer(Space::Generic))?;
        Some(self.b.offset_bytes(base, literal(offset.trim(), Type::I64)?.signed()))
    }

    /// Sets the registers that `destination` names, where `guard` holds. Values to spare are dropped.
    pub fn write(
        &mut self,
        destination: Option<&str>,
        values: &[Value],
        guard: Option<Value>,
    ) -> Option<()> {
        let names = destination.filter(|_| !values.is_empty()).map(parts).unwrap_or_default();
        for (index, name) in names.into_iter().enumerate().filter(|&(_, name)| name != "_") {
            let mut value = *values.get(index)?;
            if let Some(guard) = guard {
                let old = self.read(name, self.b.ty(value))?;
                value = self.b.select(guard, value, old);
            }
            *self.values.get_mut(name)? = Some(value);
        }
        Some(())
    }

    fn reinterpret(&mut self, value: Value, to: Type) -> Option<Value> {
        let b = &mut self.b;
        match (b.ty(value), to) {
            (from, _) if from == to => Some(value),
            (Type::Pointer(_), Type::I64) => Some(b.value(Op::PointerToInt, &[value], to)),
            (Type::I64, Type::Pointer(_)) => Some(b.value(Op::IntToPointer, &[value], to)),
            (from @ Type::Number(..), Type::Number(..)) if from.bytes() == to.bytes() => {
                (!from.is_bool() && !to.is_bool()).then(|| match b.f.definition(value) {
                    Some((Op::Bitcast, &[original])) if b.ty(original) == to => original,
                    _ => b.bitcast(value, to),
                })
            }
            _ => None,
        }
    }

    fn special(&mut self, name: &str) -> Option<Value> {
        let b = &mut self.b;
        if let Some((register, axis)) = name.split_once('.') {
            let query = match register {
                "%tid" => LaunchQuery::LocalId,
                "%ntid" => LaunchQuery::LocalSize,
                "%ctaid" => LaunchQuery::GroupId,
                "%nctaid" => LaunchQuery::NumGroups,
                _ => return None,
            };
            let wide = b.launch(query, ["x", "y", "z"].iter().position(|&it| it == axis)? as u8);
            return Some(b.convert_with(Conversion::UNSIGNED, wide, Scalar::I32));
        }
        let (lane, one) = (b.group(GroupQuery::SubGroupLocalId), b.int(Type::I32, 1));
        let own = b.int_op(IntOp::Shl, &[one, lane]);
        let below = b.int_op(IntOp::WrappingSub, &[own, one]);
        let up_to = b.or(below, own);
        Some(match name {
            "%laneid" => lane,
            "%lanemask_eq" => own,
            "%lanemask_lt" => below,
            "%lanemask_le" => up_to,
            "%lanemask_ge" => b.not(below),
            "%lanemask_gt" => b.not(up_to),
            "WARP_SZ" => b.int(Type::I32, 32),
            _ => return None,
        })
    }
}

fn literal(text: &str, ty: Type) -> Option<Constant> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let integer =
        |value: u64| ty.is_int().then(|| Constant::int(ty, value.cast_signed().wrapping_mul(sign)));
    match digits.split_at_checked(2) {
        Some(("0f" | "0F", bits)) if sign > 0 => {
            Some(Constant { ty: Type::F32, bits: hex(bits).filter(|_| bits.len() == 8)? })
        }
        Some(("0d" | "0D", bits)) if sign > 0 => Some(Constant { ty: Type::F64, bits: hex(bits)? }),
        Some(("0x" | "0X", digits)) => integer(hex(digits.trim_end_matches('U'))?),
        _ if !digits.starts_with(|first: char| first.is_ascii_digit()) => None,
        _ if ty.is_float() && digits.contains('.') => Some(Constant::float(ty, text.parse().ok()?)),
        _ if digits.starts_with('0') => integer(u64::from_str_radix(digits, 8).ok()?),
        _ => integer(digits.trim_end_matches('U').parse().ok()?),
    }
}
