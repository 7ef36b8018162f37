//! The printer of the C-family dialects. It takes only what [`crate::fit`] leaves.

mod access;
mod arithmetic;
mod assembly;
mod barrier;
mod builtin;
mod collective;
mod control;
mod convert;
mod expr;
mod image;
mod inlining;
mod intel;
mod names;
mod place;
mod plain;
mod pointee;
mod query;
mod signature;
mod statement;
mod sycl;
mod variable;
mod vector;

use std::collections::BTreeMap;

use kerngrad_ir::{Constant, Def, Function, Inst, Op, Type, Value};
use rustc_hash::FxHashMap;

pub use builtin::{has_vector_form, int_builtin, string_literal};
use expr::{Expr, Precedence};
use inlining::Inlining;
pub use names::{Names, can_name_cuda_kernel, can_name_opencl_kernel, identifier, is_reserved};
use pointee::Pointees;
use statement::Statement;
pub use statement::comment_text;

use crate::precautions::Precautions;
use crate::prelude::{CType, Prelude, Specialization};

/// A longer expression gets a variable, though it has one use.
const LONGEST_NESTED: usize = 64;

/// The definition of one kernel.
pub fn kernel(f: &Function, prelude: &mut Prelude) -> String {
    let precautions = Precautions::of(f, &prelude.target);
    let mut printer = Printer {
        f,
        prelude,
        precautions,
        inlining: Inlining::of(f),
        pointees: Pointees::of(f),
        names: Names::default(),
        exprs: FxHashMap::default(),
        slots: BTreeMap::new(),
        local_bytes: 0,
        out: Vec::new(),
    };
    let head = printer.signature();
    printer.declare_variables();
    let mut body = std::mem::take(&mut printer.out);
    let statements = printer.kernel_body();
    body.extend(printer.slot_declarations());
    body.extend(printer.group_shape_hints());
    body.extend(printer.local_array_precaution());
    body.extend(statements);
    if printer.prelude.is_sycl() {
        printer.add_launcher();
    }
    Statement::Block { head, body }.to_string().trim_end().to_owned()
}

struct Printer<'a> {
    f: &'a Function,
    prelude: &'a mut Prelude,
    precautions: Precautions,
    inlining: Inlining,
    pointees: Pointees,
    names: Names,
    /// What stands for each value so far: a variable, or an expression that awaits its use.
    exprs: FxHashMap<Value, Expr>,
    /// How many values of each width collectives exchange through local memory.
    slots: BTreeMap<Type, u64>,
    /// How much of SYCL's local block the variables fill so far.
    local_bytes: u64,
    /// The statements of the innermost open block.
    out: Vec<Statement>,
}

impl Printer<'_> {
    fn instruction(&mut self, inst: Inst) {
        let f = self.f;
        let args = f[inst].args.as_slice();
        match &f[inst].op {
            Op::If => self.branch(inst),
            &Op::For(counting) => self.counted_loop(inst, counting),
            Op::Loop => self.general_loop(inst),
            Op::AbandonIf => self.abandon_if(args[0]),
            Op::Comment(text) => self.out.push(Statement::Comment(text.to_string())),
            Op::Assembly(text) => self.assembly(inst, text),
            Op::Forget => {}
            &Op::Store(access) => self.store(args[0], args[1], access),
            &Op::Accumulate(_, contention) => self.accumulate(args[0], args[1], contention),
            &Op::Barrier(scope, fenced) => self.barrier(scope, fenced),
            &Op::Fence(fenced, _) => self.fence(fenced),
            Op::Image(_) if f[inst].results.is_empty() => self.write_image(args),
            Op::Offset { .. } if self.inlining.is_nested(f[inst].results[0]) => {}
            _ => self.define(inst, f[inst].results[0]),
        }
    }

    fn define(&mut self, inst: Inst, result: Value) {
        let expr = self.expression(inst, result);
        if !self.inlining.is_used(result) {
            self.line(format!("{expr};"));
        } else if self.inlining.is_nested(result) && expr.text.len() <= LONGEST_NESTED {
            self.exprs.insert(result, expr);
        } else {
            let variable = self.new_variable(result, expr.ty);
            self.declare(result, &variable, Some(&expr));
            self.exprs.insert(result, variable);
        }
    }

    fn expression(&mut self, inst: Inst, result: Value) -> Expr {
        let f = self.f;
        let (args, ty) = (f[inst].args.as_slice(), f.ty(result));
        match f[inst].op {
            Op::Neg => self.negate(args[0]),
            Op::Add => self.operator("+", args, false),
            Op::Sub => self.operator("-", args, false),
            Op::Mul => self.multiply(args),
            Op::Div => self.operator("/", args, false),
            Op::LockstepMax => self.call_helper("lockstep_max", CType::signed(ty), args),
            Op::Scale => self.call_helper("scale", CType::signed(ty), args),
            Op::Int(op) => self.int_op(op, args),
            Op::Math(function, accuracy) => self.math(function, accuracy, args, ty),
            Op::Compare(predicate) => self.compare(predicate, args[0], args[1]),
            Op::Select => self.select(args, result),
            Op::Convert(conversion) => self.convert(conversion, args[0], ty),
            Op::Bitcast => self.bitcast(args[0], ty),
            Op::Construct => self.construct(args, ty),
            Op::Extract(lane) => self.extract(args[0], lane),
            Op::Offset { .. } | Op::IntToPointer | Op::PointerToInt => {
                self.pointer_op(inst, result)
            }
            Op::Load(access) => self.load(args[0], ty, access),
            Op::Atomic(op, _) => self.atomic(op, args, ty),
            Op::Collective(scope, kind) => self.collective(scope, kind, args),
            Op::Launch(query, dimension) => self.launch_query(query, dimension),
            Op::Group(query) => self.group_query(query),
            Op::Image(op) => self.image(op, args, ty),
            Op::Printf(ref format) => self.printf(format, args),
            ref op => unreachable!("fitting leaves no {op:?}"),
        }
    }

    /// A number or handle, with whichever signedness it has.
    fn operand(&mut self, value: Value) -> Expr {
        let ty = self.f.ty(value);
        match self.f[value].def {
            Def::Constant(constant) if ty == Type::Sampler => self.sampler(constant),
            Def::Constant(constant) => self.constant(constant, false),
            // Passing an uninitialised variable to a function is undefined behaviour.
            Def::Undefined => self.constant(Constant::int(ty, 0), false),
            _ => self.exprs[&value].clone(),
        }
    }

    /// A number, as signed or unsigned if it is an integer.
    fn operand_as(&mut self, value: Value, unsigned: bool) -> Expr {
        let expr = self.operand(value);
        self.with_sign(expr, unsigned)
    }

    fn operands_as(&mut self, values: &[Value], unsigned: bool) -> Vec<Expr> {
        values.iter().map(|&value| self.operand_as(value, unsigned)).collect()
    }

    /// `value` in the type of the variable that stands for `variable`.
    fn operand_for(&mut self, value: Value, variable: Value, unsigned: bool) -> Expr {
        if self.f.ty(value).is_pointer() {
            let pointee = self.pointees.get(variable).clone();
            self.pointer(value, &pointee)
        } else {
            self.operand_as(value, unsigned)
        }
    }

    fn constant(&mut self, constant: Constant, unsigned: bool) -> Expr {
        let text = self.prelude.literal(constant, unsigned);
        let ty = self.prelude.declared_type(constant.ty, unsigned);
        Expr { constant: Some(constant), ..Expr::new(text, Precedence::Unary, ty) }
    }

    /// Calls a helper whose operands and result all have the type `ty`.
    fn call_helper(&mut self, name: &str, ty: CType, args: &[Value]) -> Expr {
        let helper = self.prelude.helper(name, Specialization::of(ty));
        Expr::call(&helper, &self.operands_as(args, ty.unsigned), ty)
    }

    fn call_plain_helper(&mut self, name: &str) -> String {
        format!("{}()", self.prelude.helper(name, Specialization::NONE))
    }

    fn new_variable(&mut self, value: Value, ty: CType) -> Expr {
        Expr::name(self.names.fresh(self.f[value].name.as_deref()), ty)
    }

    /// Declares a variable that can hold `value`.
    fn declare(&mut self, value: Value, variable: &Expr, initial: Option<&Expr>) {
        let ty = match variable.ty.ty.space() {
            Some(space) => self.pointer_type(space, &self.pointees.get(value).clone()),
            None => self.prelude.type_name(variable.ty),
        };
        self.line(match initial {
            Some(initial) => format!("{ty} {variable} = {initial};"),
            None => format!("{ty} {variable};"),
        });
    }

    fn line(&mut self, text: String) {
        self.out.push(Statement::Line(text));
    }

    /// The statements that `fill` prints, in a scope of their own.
    fn block(&mut self, fill: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let (outer, scope) = (std::mem::take(&mut self.out), self.names.open_scope());
        fill(self);
        self.names.close_scope(scope);
        std::mem::replace(&mut self.out, outer)
    }
}
