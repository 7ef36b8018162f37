//! Calls of `__enzyme_autodiff` and `__enzyme_fwddiff`.

use std::sync::Arc;

use kerngrad_ir::{
    Access, DerivativeCall, Direction, Function, Op, Param, ParamKind, Passing, Scalar, Space,
    Type, Value,
};

use super::body::Body;
use super::{Lowered, Refusal, signature};
use crate::llvm::{self, Argument, Call, Operand};
use crate::{builtins, lanes};

/// The most shadows that one argument may have.
const WIDEST: u64 = 64;

/// Any suffix is allowed, so that one file can declare several signatures.
pub fn direction(callee: &str) -> Option<Direction> {
    match callee.split_once("__enzyme_")?.1 {
        name if name.starts_with("autodiff") => Some(Direction::Reverse),
        name if name.starts_with("fwddiff") => Some(Direction::Forward),
        _ => None,
    }
}

impl<'a> Body<'a, '_> {
    pub fn call_derivative(
        &mut self,
        direction: Direction,
        call: &Call<'a>,
    ) -> Lowered<Vec<Value>> {
        let returned_through =
            call.arguments.first().filter(|first| first.attributes.returned.is_some());
        let arguments = &call.arguments[usize::from(returned_through.is_some())..];
        self.check_markers()?;
        let target = self.target(arguments.first())?;
        let callee = signature::declare(self.unit, target)?;
        let mut operands = Vec::from_iter(arguments[1..].iter().map(|it| &it.operand));
        let width = self.take_width(&mut operands)?;
        let (passing, args) = self.match_arguments(direction, &callee, &operands, width)?;
        let mut results = match direction {
            Direction::Forward => self.part_types(&target.returns)?,
            Direction::Reverse => (callee.param_values().iter().zip(&passing))
                .filter(|&(_, &passing)| passing == Passing::Out)
                .map(|(&param, _)| callee.ty(param))
                .collect(),
        };
        results.retain(|ty| ty.is_float());
        // Without shadows all lanes are alike, so one serves for them all.
        let (lanes, copies) = if args.len() > passing.len() { (width, 1) } else { (1, width) };
        let derivative =
            Arc::new(DerivativeCall { callee: callee.name.into(), direction, passing });
        let inst = self.b.inst(Op::CallDerivative(derivative), &args, &each(&results, lanes), &[]);
        let results = each(&self.b.f[inst].results, copies);
        match returned_through {
            Some(Argument { operand, attributes }) if let Some(ty) = &attributes.returned => {
                let pointer = self.value(operand)?;
                self.store_results(&results, ty, pointer).map(|()| Vec::new())
            }
            _ => {
                let declared = self.part_types(&call.returns)?;
                self.reshape(&results, &declared)
            }
        }
    }

    fn target(&self, first: Option<&Argument<'a>>) -> Lowered<&'a llvm::Function<'a>> {
        let Some(name) = first.and_then(|first| first.operand.value.symbol()) else {
            return Err(Refusal::new("the function to differentiate is not known at compile time")
                .with_help("write its name as the first argument"));
        };
        let target = self.unit.function(name).ok_or_else(|| {
            Refusal::new(format!("`{name}` has no body to differentiate"))
                .with_help("define it in this file, or wrap a built-in in a function")
        })?;
        if target.params.iter().any(|param| param.attributes.returned.is_some()) {
            return Err(Refusal::unsupported(format!(
                "differentiating `{name}`, which returns a struct,"
            ))
            .with_help("store the result through a pointer"));
        }
        Ok(target)
    }

    /// Removes `enzyme_width` and its number, wherever they stand.
    fn take_width(&self, operands: &mut Vec<&Operand<'a>>) -> Lowered<usize> {
        let is_marker = |operand: &&Operand<'a>| self.marker(&operand.value) == Some("width");
        let Some(at) = operands.iter().position(is_marker) else { return Ok(1) };
        let width = match operands.get(at + 1) {
            Some(Operand { ty: llvm::Type::Int(_), value: llvm::Value::Bits(width) }) => *width,
            _ => 0,
        };
        if !(1..=WIDEST).contains(&width) {
            return Err(Refusal::new("`enzyme_width` is not followed by the number of shadows")
                .with_help(format!("write a constant from 1 to {WIDEST}")));
        }
        operands.drain(at..at + 2);
        match operands.iter().any(is_marker) {
            true => Err(Refusal::new("`enzyme_width` is given twice")),
            false => Ok(width as usize),
        }
    }

    fn match_arguments(
        &mut self,
        direction: Direction,
        callee: &Function,
        operands: &[&Operand<'a>],
        width: usize,
    ) -> Lowered<(Vec<Passing>, Vec<Value>)> {
        let mut operands = operands.iter().copied().peekable();
        let (mut passings, mut args) = (Vec::new(), Vec::new());
        let miscounted = |how: &str| {
            let shadows = match width {
                1 => "a shadow follows".to_owned(),
                _ => format!("{width} shadows follow"),
            };
            Refusal::new(format!("too {how} arguments for the derivative of `{}`", callee.name))
                .with_help(format!("{shadows} each pointer, unless `enzyme_const` precedes it"))
        };
        for (param, &value) in callee.params.iter().zip(callee.param_values()) {
            let marker = operands.peek().and_then(|operand| self.marker(&operand.value));
            operands.next_if(|_| marker.is_some());
            let mut next = |this: &mut Self| {
                let operand = operands.next().filter(|it| this.marker(&it.value).is_none());
                this.value(operand.ok_or_else(|| miscounted("few"))?)
            };
            let spaced = marker.and_then(spaced_marker);
            let passing = passing(direction, spaced.or(marker), param, callee.ty(value))?;
            let spacing = spaced.map(|_| next(self)).transpose()?;
            let shadows = match passing {
                Passing::Const | Passing::Out => 0,
                _ => spacing.map_or(width, |_| 1),
            };
            for _ in 0..=shadows {
                let given = next(self)?;
                args.push(self.coerce(given, callee.ty(value)).ok_or_else(|| {
                    Refusal::new(format!(
                        "`{}` of `{}` has type `{}`, but is given `{}`",
                        param.name,
                        callee.name,
                        callee.ty(value),
                        self.b.ty(given)
                    ))
                })?);
            }
            if let Some(spacing) = spacing {
                args.extend(self.later_shadows(args[args.len() - 1], spacing, width, param)?);
            }
            passings.push(passing);
        }
        if operands.next().is_some() { Err(miscounted("many")) } else { Ok((passings, args)) }
    }

    /// The shadows that follow `first` in memory, `spacing` bytes apart.
    fn later_shadows(
        &mut self,
        first: Value,
        spacing: Value,
        width: usize,
        param: &Param,
    ) -> Lowered<Vec<Value>> {
        let (b, is_buffer) = (&mut self.b, matches!(param.kind, ParamKind::Buffer { .. }));
        if !is_buffer || !b.ty(spacing).is_int() || b.ty(spacing).is_vector() {
            let message = format!("the shadows of `{}` cannot be found by a spacing", param.name);
            return Err(Refusal::new(message).with_help(
                "`enzyme_dupv` takes a number of bytes, a pointer and its first shadow",
            ));
        }
        let spacing = b.convert(spacing, Scalar::I64);
        let lanes = (1..width).map(|lane| {
            let lane = b.int(Type::I64, lane as i64);
            let bytes = b.mul(spacing, lane);
            b.offset(first, bytes, 1)
        });
        Ok(lanes.collect())
    }

    /// Converts an argument as a call with the callee's own prototype would have.
    fn coerce(&mut self, given: Value, to: Type) -> Option<Value> {
        if self.b.ty(given) == to {
            return Some(given);
        }
        let given = builtins::before_generic_cast(&self.b, self.before_promotion(given));
        match (self.b.ty(given), to) {
            (from, _) if from == to => Some(given),
            (Type::Pointer(from), Type::Pointer(space))
                if [from, space].contains(&Space::Generic) =>
            {
                Some(self.b.value(Op::CastSpace, &[given], to))
            }
            (Type::Number(_, 1), Type::BOOL) => Some(builtins::is_nonzero(&mut self.b, given)),
            (from @ Type::Number(_, 1), Type::Number(scalar, 1))
                if to.is_float() || from.is_int() =>
            {
                Some(self.b.convert(given, scalar))
            }
            _ => None,
        }
    }

    fn store_results(
        &mut self,
        results: &[Value],
        ty: &llvm::Type<'a>,
        pointer: Value,
    ) -> Lowered<()> {
        let mut parts = self.parts_of(ty)?;
        // The others are padding.
        parts.retain(|part| part.ty != Type::I8);
        let types: Vec<Type> = parts.iter().map(|part| part.ty).collect();
        let align = self.unit.types.layout(ty)?.align();
        for (part, value) in parts.iter().zip(self.reshape(results, &types)?) {
            let address = self.advance(pointer, part.offset);
            self.write(address, value, Some(Access::aligned(align.min(part.ty.align()))));
        }
        Ok(())
    }

    /// Deals the lanes of `results` out to the `declared` types. With no results, those are zero.
    fn reshape(&mut self, results: &[Value], declared: &[Type]) -> Lowered<Vec<Value>> {
        if results.is_empty() || declared.is_empty() {
            return Ok(declared.iter().map(|&ty| self.b.zero(ty)).collect());
        }
        let b = &mut self.b;
        let floats: Vec<Value> = results.iter().flat_map(|&result| b.lanes(result)).collect();
        let room: usize = declared.iter().map(|ty| usize::from(ty.lanes())).sum();
        if room != floats.len() || !declared.iter().all(|ty| ty.is_float()) {
            return Err(Refusal::new(format!(
                "the derivative gives {} floats, which its declared result does not hold",
                floats.len()
            ))
            .with_help("declare it to return a float, or a struct with a field for each"));
        }
        let mut floats = floats.into_iter();
        let deal = |ty: &Type| {
            let lanes = floats.by_ref().take(ty.lanes().into());
            let lanes: Vec<Value> =
                lanes.filter_map(|x| Some(b.convert(x, ty.scalar()?))).collect();
            lanes::join(b, &lanes)
        };
        Ok(declared.iter().map(deal).collect())
    }
}

/// Each of `items`, so many times in a row.
fn each<T: Copy>(items: &[T], times: usize) -> Vec<T> {
    items.iter().flat_map(|&item| std::iter::repeat_n(item, times)).collect()
}

/// For `dupv` and `dupnoneedv`, whose shadows lie evenly spaced, the marker that they extend.
pub fn spaced_marker(marker: &str) -> Option<&str> {
    marker.strip_suffix('v').filter(|marker| ["dup", "dupnoneed"].contains(marker))
}

/// What `marker` asks for, or Enzyme's default for the parameter.
fn passing(
    direction: Direction,
    marker: Option<&str>,
    param: &Param,
    ty: Type,
) -> Lowered<Passing> {
    let is_reverse = direction == Direction::Reverse;
    let passing = match (marker, &param.kind) {
        (Some(marker), _) => Passing::from_name(marker)
            .ok_or_else(|| Refusal::unsupported(format!("the marker `enzyme_{marker}`")))?,
        (None, ParamKind::Buffer { .. }) => Passing::Duplicated,
        (None, ParamKind::Struct(layout)) if !layout.has_float() => Passing::Const,
        (None, ParamKind::Value { .. }) if !ty.is_float() => Passing::Const,
        (None, _) if is_reverse => Passing::Out,
        (None, _) => Passing::Duplicated,
    };
    let is_buffer = matches!(param.kind, ParamKind::Buffer { .. });
    let help = match passing {
        Passing::Const => return Ok(passing),
        Passing::Out if is_reverse && ty.is_float() => return Ok(passing),
        Passing::Out if is_reverse => {
            "only a float can be: mark it `enzyme_const`, or pass a pointer and its shadow"
        }
        Passing::Out => "forward mode takes `enzyme_dup` and a tangent",
        _ if is_buffer || (!is_reverse && (ty.is_float() || ty.is_pointer())) => {
            return Ok(passing);
        }
        _ if ty.is_float() => {
            "reverse mode returns the derivative by a float: mark it `enzyme_out`"
        }
        _ => "mark it `enzyme_const`, or pass a pointer and its shadow",
    };
    Err(Refusal::new(format!("`{}` cannot be passed as `enzyme_{passing}`", param.name))
        .with_help(help))
}
