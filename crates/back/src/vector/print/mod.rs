//! Writes a lowered kernel as C with the vector extensions that clang and GCC share.
//!
//! Integers are held unsigned, so that they wrap. A `bool` that varies is a mask, and a pointer that
//! varies is a vector of addresses. Inactive lanes hold anything, and only memory is guarded from them.

mod arithmetic;
mod cache;
mod collective;
mod control;
mod entry;
mod group;
mod math;
mod memory;
mod printf;

use std::collections::BTreeMap;

use kerngrad_ir::{Constant, Def, Function, Inst, Op, Scalar, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lower::Lowered;
use super::segment::Meetings;
use super::shape::Shape;
use crate::prelude::{CType, Prelude, Specialization};
use crate::print::{Names, comment_text};

/// The mask in which every lane is active.
const ALL: &str = "KG_ALL";

/// The definitions that make up one kernel.
pub fn kernel(lowered: &Lowered, prelude: &mut Prelude) -> String {
    let (f, meetings) = (&lowered.f, Meetings::of(&lowered.f));
    let printer = Printer {
        f,
        lowered,
        prelude,
        crossing: meetings.crossing(f),
        used: f.walk(f.body).into_iter().flat_map(|inst| f.uses(inst)).collect(),
        meetings,
        names: Names::default(),
        named: FxHashMap::default(),
        fields: BTreeMap::new(),
        mask: ALL.into(),
        text: String::new(),
        depth: 0,
    };
    printer.definitions()
}

struct Printer<'a> {
    f: &'a Function,
    lowered: &'a Lowered,
    prelude: &'a mut Prelude,
    meetings: Meetings,
    crossing: FxHashSet<Value>,
    used: FxHashSet<Value>,
    names: Names,
    named: FxHashMap<Value, String>,
    /// The declaration of each name in a gang's frame, which holds what outlives a segment.
    fields: BTreeMap<String, String>,
    /// The active lanes. There is always one.
    mask: String,
    text: String,
    depth: usize,
}

impl Printer<'_> {
    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), line.as_ref());
    }

    fn block(&mut self, head: &str, tail: &str, body: impl FnOnce(&mut Self)) {
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
        body(self);
        self.depth -= 1;
        self.line(format!("}}{tail}"));
    }

    fn shape(&self, value: Value) -> Shape {
        self.lowered.shapes.get(value)
    }

    fn varies(&self, value: Value) -> bool {
        self.shape(value) == Shape::Varying
    }

    fn helper(&mut self, name: &str, ty: CType) -> String {
        self.variant(name, "", ty)
    }

    fn variant(&mut self, name: &str, variant: &'static str, ty: CType) -> String {
        let ty = match ty.ty {
            Type::BOOL => CType::signed(Type::I32),
            Type::F16 => CType::unsigned(Type::I16),
            Type::Pointer(_) => CType::unsigned(Type::I64),
            _ => ty,
        };
        self.prelude.helper(name, Specialization { variant, ..Specialization::of(ty) })
    }

    /// The type in which `value` is held.
    fn held(&self, value: Value) -> CType {
        CType::unsigned(self.f.ty(value))
    }

    fn type_name(&mut self, ty: CType, is_vector: bool) -> String {
        match (ty.ty, is_vector) {
            (Type::BOOL, true) => "kg_mask".into(),
            (_, true) => self.helper("v", ty),
            (Type::Pointer(_), false) => "char*".into(),
            _ => self.prelude.type_name(ty),
        }
    }

    fn type_of(&mut self, value: Value) -> String {
        self.type_name(self.held(value), self.varies(value))
    }

    fn name(&mut self, value: Value) -> String {
        let hint = self.f[value].name.as_deref();
        self.named.entry(value).or_insert_with(|| self.names.fresh(hint)).clone()
    }

    fn define(&mut self, value: Value, expression: &str) {
        let (ty, name) = (self.type_of(value), self.name(value));
        self.line(format!("{ty} {name} = {expression};"));
    }

    /// A new variable that stands for no value.
    fn temporary(&mut self, ty: &str, hint: &str, expression: &str) -> String {
        let name = self.names.fresh(Some(hint));
        self.line(format!("{ty} {name} = {expression};"));
        name
    }

    /// `value` as it is held: a vector if it varies, else its first lane.
    fn operand(&mut self, value: Value) -> String {
        let constant = match self.f[value].def {
            Def::Constant(constant) => constant,
            Def::Undefined => Constant { ty: self.f.ty(value), bits: 0 },
            _ => return self.name(value),
        };
        match constant.ty {
            Type::Pointer(_) => format!("(char*){}", constant.bits),
            _ => self.prelude.literal(constant, true),
        }
    }

    fn vector(&mut self, value: Value) -> String {
        let (x, ty) = (self.operand(value), self.held(value));
        let x = match ty.ty {
            Type::Pointer(_) if !self.varies(value) => format!("(size_t){x}"),
            _ => x,
        };
        match self.shape(value).step() {
            None => x,
            Some(_) if ty.scalar() == Scalar::Bool => format!("KG_SPLAT(kg_mask, -{x})"),
            Some(0) => format!("KG_SPLAT({}, {x})", self.type_name(ty, true)),
            Some(step) => format!("{}({x}, {step})", self.helper("ramp", ty)),
        }
    }

    fn operand_as(&mut self, value: Value, is_vector: bool) -> String {
        if is_vector { self.vector(value) } else { self.operand(value) }
    }

    /// `value` with the sign that an operation reads it with.
    fn reading(&mut self, value: Value, is_vector: bool, is_signed: bool) -> String {
        let (x, ty) = (self.operand_as(value, is_vector), self.f.ty(value));
        match self.f.as_constant(value) {
            _ if !is_signed || !ty.is_int() => x,
            Some(constant) if !is_vector => self.prelude.literal(constant, false),
            _ => format!("({}){x}", self.type_name(CType::signed(ty), is_vector)),
        }
    }

    /// One lane of `value`, as a scalar.
    fn lane(&mut self, value: Value, lane: &str) -> String {
        let x = self.operand(value);
        match (self.shape(value).step(), self.f.ty(value)) {
            (None, Type::Pointer(_)) => format!("(char*){x}[{lane}]"),
            (None, _) => format!("{x}[{lane}]"),
            (Some(0), _) => x,
            (Some(step), _) => format!("({x} + {lane} * {step})"),
        }
    }

    /// Writes a loop that evaluates `scalar` for each active `kg_lane`, and gives `result` the values.
    fn for_each_lane(&mut self, result: Option<Value>, scalar: &str) {
        let head = format!("KG_EACH_LANE({})", self.mask);
        let Some(result) = result.filter(|result| self.used.contains(result)) else {
            return self.line(format!("{head} {scalar};"));
        };
        self.define(result, "{0}");
        let sign = if self.f.ty(result).is_bool() { "-!!" } else { "" };
        let name = self.name(result);
        self.line(format!("{head} {name}[kg_lane] = {sign}{scalar};"));
    }

    fn inst(&mut self, inst: Inst) {
        let op = &self.f[inst].op;
        match op {
            Op::If => self.branch(inst),
            Op::For(counting) => self.counted_loop(inst, *counting),
            Op::Loop => self.general_loop(inst),
            Op::AbandonIf => self.abandon(inst),
            Op::Call(report) => self.fault(inst, report),
            Op::Comment(text) => self.line(format!("// {}", comment_text(text))),
            Op::Printf(format) => self.printf(inst, format),
            Op::Math(function, _) => self.math(inst, *function),
            Op::Collective(_, kind) => self.collective(inst, *kind),
            Op::LockstepMax => self.lockstep_max(inst),
            Op::Fence(fenced, _) if fenced.global => {
                self.line("__atomic_thread_fence(__ATOMIC_SEQ_CST);");
            }
            // A gang runs in lockstep, and a group on one thread.
            Op::Barrier(..) | Op::Fence(..) | Op::Rendezvous => {}
            _ if op.accesses_memory() => self.access(inst),
            _ => self.arithmetic(inst),
        }
    }
}
