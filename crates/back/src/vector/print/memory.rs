//! Loads, stores and atomics. The shape of the address chooses the instruction.

use kerngrad_ir::{AtomicOp, Combine, Inst, InstData, Op, Space, Type, Value};

use super::{ALL, Printer};
use crate::prelude::CType;
use crate::print::string_literal;

/// Where the lanes' addresses are.
enum Places {
    Same(String),
    Consecutive(String),
    /// The first address and the bytes to the next, as operands. All lanes are active.
    Spaced(String),
    /// A base and a vector of 32-bit indices, as operands; and the name of their scale.
    Indexed(String, &'static str),
    Anywhere(String),
}

impl Printer<'_> {
    pub(super) fn access(&mut self, inst: Inst) {
        let InstData { op, args, results, .. } = &self.f[inst];
        if matches!(op, Op::Load(access) | Op::Store(access) if access.volatile) {
            self.line("KG_FORGET_MEMORY();");
        }
        if self.follow_hint(inst) {
            return;
        }
        match *op {
            Op::Load(_) => self.load(args[0], results[0]),
            Op::Store(_) => self.store(args[0], args[1]),
            Op::Atomic(op, _) if !self.is_sum(inst) => self.atomic(op, args, results[0]),
            _ => self.accumulate(args[0], args[1]),
        }
    }

    /// Whether it adds floats to memory, and nothing looks at what was there.
    pub(super) fn is_sum(&self, inst: Inst) -> bool {
        let InstData { op, args, results, .. } = &self.f[inst];
        match op {
            Op::Atomic(AtomicOp::Add, _) => {
                self.f.ty(args[1]).is_float() && !self.used.contains(&results[0])
            }
            _ => matches!(op, Op::Accumulate(..)),
        }
    }

    fn places(&mut self, pointer: Value, ty: Type) -> Places {
        if self.lowered.indexed.contains(&pointer)
            && let Some((&Op::Offset { stride }, &[base, index])) = self.f.definition(pointer)
        {
            let operands = format!("{}, (kg_mask){}", self.operand(base), self.vector(index));
            return Places::Indexed(operands, ["1", "2", "4", "8"][stride.ilog2() as usize]);
        }
        let first = self.operand(pointer);
        match self.shape(pointer).step() {
            Some(0) => Places::Same(first),
            Some(step) if step == ty.bytes() as i64 => Places::Consecutive(first),
            Some(step) if self.mask == ALL => Places::Spaced(format!("{first}, {step}")),
            Some(step) => Places::Indexed(format!("{first}, KG_LANE_IDS * {step}"), "1"),
            None => Places::Anywhere(first),
        }
    }

    /// The template `name` for numbers of this size, which are moved by their own instructions.
    fn mover(&mut self, name: &str, scale: &'static str, value: Value) -> String {
        let ty = self.held(value);
        let size = match ty.ty.bytes() {
            4 => "words",
            8 => "longs",
            _ => "bytes",
        };
        self.variant(&format!("{name}_{size}"), scale, ty)
    }

    /// Whether the inactive lanes' memory exists too, and is nobody else's.
    fn is_own_row(&self, pointer: Value) -> bool {
        self.lowered.interleaved.contains(&self.f.root(pointer))
    }

    fn load(&mut self, pointer: Value, result: Value) {
        let (ty, mask) = (self.held(result), self.mask.clone());
        let loaded = match self.places(pointer, ty.ty) {
            Places::Same(at) => format!("*({}*)({at})", self.helper("loose", ty)),
            Places::Consecutive(at) if mask == ALL || self.is_own_row(pointer) => {
                format!("*({}*)({at})", self.helper("v_loose", ty))
            }
            Places::Consecutive(at) => format!("{}({at}, {mask})", self.mover("load", "", result)),
            Places::Spaced(at) => format!("{}({at})", self.helper("load_spaced", ty)),
            Places::Indexed(at, scale) => {
                format!("{}({at}, {mask})", self.mover("gather", scale, result))
            }
            Places::Anywhere(at) => {
                let row = self.mover("load", "", result);
                format!("{}({at}, {mask}, {row})", self.helper("load_far", ty))
            }
        };
        self.define(result, &loaded);
    }

    fn store(&mut self, pointer: Value, value: Value) {
        let (ty, mask, x) = (self.held(value), self.mask.clone(), self.vector(value));
        let statement = match self.places(pointer, ty.ty) {
            Places::Same(at) => {
                let x = self.lane(value, &format!("kg_last_lane({mask})"));
                format!("*({}*)({at}) = {x}", self.helper("loose", ty))
            }
            Places::Consecutive(at) if mask == ALL || self.is_own_row(pointer) => {
                let row = format!("*({}*)({at})", self.helper("v_loose", ty));
                let x = if mask == ALL { x } else { self.blend(value, &mask, &x, &row) };
                format!("{row} = {x}")
            }
            Places::Consecutive(at) => {
                format!("{}({at}, {x}, {mask})", self.mover("store", "", value))
            }
            Places::Spaced(at) => format!("{}({at}, {x})", self.helper("store_spaced", ty)),
            Places::Indexed(at, scale) => {
                format!("{}({at}, {x}, {mask})", self.variant("scatter", scale, ty))
            }
            Places::Anywhere(at) => {
                format!("{}({at}, {x}, {mask})", self.helper("scatter_far", ty))
            }
        };
        self.line(statement + ";");
    }

    /// Whether no other thread adds to this memory: known for a group's own, and told for a buffer.
    fn is_alone(&mut self, pointer: Value) -> String {
        match (self.f.ty(pointer).space(), self.f.param_index(self.f.root(pointer))) {
            (Some(Space::Local), _) => "true".into(),
            (_, Some(index)) => format!("kg_alone_{index}"),
            _ => "false".into(),
        }
    }

    fn accumulate(&mut self, pointer: Value, value: Value) {
        let (ty, mask, x) = (self.held(value), self.mask.clone(), self.vector(value));
        let alone = self.is_alone(pointer);
        let (name, operands) = match self.places(pointer, ty.ty) {
            Places::Same(at) => {
                let sum = match self.shape(value).is_uniform() {
                    true => format!("{} * kg_count({mask})", self.operand(value)),
                    false => self.combine("v_reduce", Combine::Add, value),
                };
                (self.variant("add_to", "add", ty), format!("{at}, {sum}"))
            }
            Places::Consecutive(at) => {
                (self.mover("add_to_row", "add", value), format!("{at}, {x}, {mask}"))
            }
            Places::Spaced(at) => (
                self.variant("add_to_each", "add", ty),
                format!("{at} * KG_LANE_IDS, 1, {x}, {mask}"),
            ),
            Places::Indexed(at, scale) => {
                (self.variant("add_to_each", "add", ty), format!("{at}, {scale}, {x}, {mask}"))
            }
            Places::Anywhere(at) => {
                (self.variant("add_to_far", "add", ty), format!("{at}, {x}, {mask}"))
            }
        };
        self.line(format!("{name}({operands}, {alone});"));
    }

    fn atomic(&mut self, op: AtomicOp, args: &[Value], result: Value) {
        let ty = CType::new(self.f.ty(result), !matches!(op, AtomicOp::Min | AtomicOp::Max));
        let is_local = self.f.ty(args[0]).space() == Some(Space::Local);
        let name = match op {
            AtomicOp::Exchange if is_local && self.exchange_row(args, result) => return,
            AtomicOp::Exchange | AtomicOp::CompareExchange => self.helper(op.name(), ty),
            AtomicOp::Add if ty.ty.is_int() => self.helper("fetch_add", ty),
            _ => self.variant("update", op.name(), ty),
        };
        let operands = Vec::from_iter(args.iter().map(|&arg| self.lane(arg, "kg_lane")));
        self.for_each_lane(Some(result), &format!("{name}({}, {is_local})", operands.join(", ")));
    }

    /// Exchanges consecutive places at once. Returns whether they are consecutive.
    fn exchange_row(&mut self, args: &[Value], result: Value) -> bool {
        let is_row = matches!(self.places(args[0], self.f.ty(result)), Places::Consecutive(_));
        if is_row {
            self.load(args[0], result);
            self.store(args[0], args[1]);
        }
        is_row
    }

    pub(super) fn fault(&mut self, inst: Inst, report: &str) {
        let lane = format!("kg_first_lane({})", self.mask);
        let facts = Vec::from_iter(self.f[inst].args.iter().map(|&arg| self.lane(arg, &lane)));
        let name = self.helper("report", CType::signed(Type::I64));
        let report = string_literal(report.as_bytes());
        self.line(format!("{name}(kg_call->fault, {report}, {});", facts.join(", ")));
        self.line("return;");
    }
}
