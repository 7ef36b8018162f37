//! Operators, conversions and facts about the launch.

use kerngrad_ir::*;

use super::Printer;
use crate::prelude::CType;

impl Printer<'_> {
    pub(super) fn arithmetic(&mut self, inst: Inst) {
        let InstData { op, args, results, .. } = &self.f[inst];
        let (result, is_vector) = (results[0], self.varies(results[0]));
        let expression = match *op {
            Op::Neg => format!("-({})", self.operand(args[0])),
            Op::Add => self.overflowing("+", args, result),
            Op::Sub => self.overflowing("-", args, result),
            Op::Mul => self.overflowing("*", args, result),
            Op::Div => self.binary("/", args, result, false),
            Op::Int(op) => match self.integer(op, args, result) {
                Some(expression) => expression,
                None => return self.integer_builtin(op, args, result),
            },
            Op::Compare(predicate) => self.compare(predicate, args, is_vector),
            Op::Select => self.select(args[0], [args[1], args[2]], is_vector),
            Op::Convert(conversion) => return self.convert(conversion, args[0], result),
            Op::Bitcast | Op::CastSpace | Op::PointerToInt | Op::IntToPointer => {
                self.bitcast(args[0], result)
            }
            Op::Offset { .. } if self.lowered.indexed.contains(&result) => return,
            Op::Offset { stride } => self.offset(args, stride, is_vector),
            Op::Launch(LaunchQuery::GroupId, axis) => format!("kg_group[{axis}]"),
            Op::Launch(LaunchQuery::NumGroups, axis) => format!("kg_call->groups[{axis}]"),
            Op::Launch(_, axis) => format!("kg_call->local[{axis}]"),
            Op::Group(GroupQuery::WorkDim) => "kg_call->dimensions".into(),
            Op::Group(GroupQuery::SubGroupId) => "kg_gang".into(),
            Op::Group(GroupQuery::NumSubGroups) => "kg_gangs".into(),
            Op::Group(GroupQuery::SubGroupLocalId) => "0".into(),
            _ => unreachable!("lowering leaves no {op:?}"),
        };
        self.define(result, &expression);
    }

    /// A uniform value is computed only where a work-item computes it, so it does not overflow.
    /// Saying so lets the compiler step an address in place of its index.
    fn overflowing(&mut self, operator: &str, args: &[Value], result: Value) -> String {
        let is_signed = self.shape(result).is_uniform() && self.f.ty(result) == Type::I32;
        self.binary(operator, args, result, is_signed)
    }

    fn binary(&mut self, operator: &str, args: &[Value], result: Value, is_signed: bool) -> String {
        let is_vector = self.varies(result);
        let [a, b] = [0, 1].map(|index| self.reading(args[index], is_vector, is_signed));
        match (is_vector, is_signed) {
            (true, true) => format!("({})({a} {operator} {b})", self.type_of(result)),
            // C would promote these to `int`, in which a product or shift can overflow.
            (false, false) if matches!(self.f.ty(result), Type::I8 | Type::I16) => {
                format!("(unsigned){a} {operator} {b}")
            }
            _ => format!("{a} {operator} {b}"),
        }
    }

    /// `None` for a built-in function.
    fn integer(&mut self, op: IntOp, args: &[Value], result: Value) -> Option<String> {
        use IntOp::*;
        let (ty, is_vector) = (self.f.ty(result), self.varies(result));
        let operator = match op {
            Not if ty.is_bool() && !is_vector => {
                return Some(format!("!{}", self.operand(args[0])));
            }
            Not => return Some(format!("~{}", self.operand_as(args[0], is_vector))),
            // No processor divides vectors of integers, but compilers do so by constants.
            _ if op.is_division() && is_vector && ty == Type::I32 => {
                self.f.as_constant(args[1])?;
                if matches!(op, SDiv | UDiv) { "/" } else { "%" }
            }
            SDiv | UDiv => "/",
            SRem | URem => "%",
            WrappingAdd => "+",
            WrappingSub => "-",
            WrappingMul => "*",
            Shl => "<<",
            SShr | UShr => ">>",
            And => "&",
            Or => "|",
            Xor => "^",
            _ => return None,
        };
        Some(self.binary(operator, args, result, matches!(op, SDiv | SRem | SShr)))
    }

    pub(super) fn compare(&mut self, test: Predicate, args: &[Value], is_vector: bool) -> String {
        let (operator, is_signed) = match test {
            Predicate::Eq => ("==", false),
            Predicate::Ne => ("!=", false),
            Predicate::Lt => ("<", true),
            Predicate::Le => ("<=", true),
            Predicate::ULt => ("<", false),
            Predicate::ULe => ("<=", false),
        };
        let [a, b] = [0, 1].map(|index| self.reading(args[index], is_vector, is_signed));
        let holds = format!("{a} {operator} {b}");
        if is_vector { format!("KG_CONVERT(kg_mask, {holds})") } else { holds }
    }

    fn select(&mut self, condition: Value, choices: [Value; 2], is_vector: bool) -> String {
        let [then, otherwise] = choices.map(|choice| self.operand_as(choice, is_vector));
        let holds = self.operand(condition);
        if self.varies(condition) {
            self.blend(choices[0], &holds, &then, &otherwise)
        } else {
            format!("{holds} ? {then} : {otherwise}")
        }
    }

    /// Vectors of the type of `like`, lane by lane.
    pub(super) fn blend(&mut self, like: Value, mask: &str, then: &str, otherwise: &str) -> String {
        format!("{}({mask}, {then}, {otherwise})", self.helper("select", self.held(like)))
    }

    fn convert(&mut self, conversion: Conversion, x: Value, result: Value) {
        let (from, to, is_vector) = (self.f.ty(x), self.f.ty(result), self.varies(result));
        let is_directed = !matches!(conversion.rounding, Rounding::Default | Rounding::NearestEven);
        let source = CType::new(from, !conversion.from_signed);
        let rounding = if is_directed { conversion.rounding.name() } else { "rte" };
        if from == Type::F16 || to == Type::F16 || (is_directed && to.is_float()) {
            let name = match (from, to) {
                (Type::F16, _) => self.helper("from_half", source),
                (_, Type::F16) => self.variant("to_half", rounding, source),
                _ => self.variant("rounded", rounding, CType::signed(to)),
            };
            return self.call_by_lanes(&name, &[x], conversion.from_signed, result);
        }
        let target = self.type_name(CType::new(to, !conversion.to_signed), is_vector);
        let value = self.reading(x, is_vector, conversion.from_signed);
        let expression = match self.shape(x).step() {
            _ if is_vector && to.is_int() && conversion.to_signed => {
                format!("({})KG_CONVERT({target}, {value})", self.type_of(result))
            }
            _ if is_vector => format!("KG_CONVERT({target}, {value})"),
            // An inactive first lane may be just below zero, where its followers are not.
            Some(step @ 1..) if source == CType::unsigned(Type::I32) && !self.is_lane(x) => {
                format!("({target})({value} + {step} * (KG_LANES - 1)) - {step} * (KG_LANES - 1)")
            }
            _ => format!("({target}){value}"),
        };
        self.define(result, &expression);
    }

    fn is_lane(&self, x: Value) -> bool {
        matches!(self.f.definition(x), Some((Op::Group(_), _)))
    }

    fn bitcast(&mut self, x: Value, result: Value) -> String {
        let is_real = |ty| matches!(ty, Type::F32 | Type::F64);
        let (from, to, is_vector) = (self.held(x), self.held(result), self.varies(result));
        let value = self.operand_as(x, is_vector);
        match (is_real(from.ty), is_real(to.ty)) {
            (true, false) if !is_vector => format!("{}({value})", self.helper("to_bits", from)),
            (false, true) if !is_vector => format!("{}({value})", self.helper("from_bits", to)),
            _ => format!("({}){value}", self.type_of(result)),
        }
    }

    fn offset(&mut self, args: &[Value], stride: u64, is_vector: bool) -> String {
        let (base, index) =
            (self.operand_as(args[0], is_vector), self.reading(args[1], is_vector, true));
        if !is_vector {
            return format!("{base} + {index} * {stride}LL");
        }
        let addresses = self.type_name(self.held(args[0]), true);
        format!("{base} + KG_CONVERT({addresses}, {index}) * {stride}")
    }
}
