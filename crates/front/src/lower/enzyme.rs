//! Calls of `__enzyme_autodiff` and `__enzyme_fwddiff`.

use std::sync::Arc;

use kerngrad_ir::{
    Access, DerivativeCall, Direction, Function, Op, Param, ParamKind, Passing, Space, Type, Value,
};

use super::body::Body;
use super::markers::without_casts;
use super::{Lowered, Refusal, signature};
use crate::llvm::{self, Argument, Call};
use crate::{builtins, lanes};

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
        let (passing, args) = self.match_arguments(direction, &callee, &arguments[1..])?;
        let mut results = match direction {
            Direction::Forward => self.part_types(&target.returns)?,
            Direction::Reverse => (callee.param_values().iter().zip(&passing))
                .filter(|&(_, &passing)| passing == Passing::Out)
                .map(|(&param, _)| callee.ty(param))
                .collect(),
        };
        results.retain(|ty| ty.is_float());
        let derivative = DerivativeCall { callee: callee.name.into(), direction, passing };
        let inst = self.b.inst(Op::CallDerivative(Arc::new(derivative)), &args, &results, &[]);
        let results = self.b.f[inst].results.clone();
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
        let Some(llvm::Value::Global(name)) =
            first.map(|first| without_casts(&first.operand.value))
        else {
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

    fn match_arguments(
        &mut self,
        direction: Direction,
        callee: &Function,
        arguments: &[Argument<'a>],
    ) -> Lowered<(Vec<Passing>, Vec<Value>)> {
        let mut arguments = arguments.iter().map(|argument| &argument.operand).peekable();
        let (mut passings, mut args) = (Vec::new(), Vec::new());
        let miscounted = |how: &str| {
            Refusal::new(format!("too {how} arguments for the derivative of `{}`", callee.name))
                .with_help("a shadow follows each pointer, unless `enzyme_const` precedes it")
        };
        for (param, &value) in callee.params.iter().zip(callee.param_values()) {
            let marker = arguments.peek().and_then(|operand| self.marker(&operand.value));
            arguments.next_if(|_| marker.is_some());
            let passing = passing(direction, marker, param, callee.ty(value))?;
            let has_shadow = matches!(passing, Passing::Duplicated | Passing::DuplicatedNoNeed);
            for _ in 0..=usize::from(has_shadow) {
                let operand =
                    arguments.next().filter(|operand| self.marker(&operand.value).is_none());
                let given = self.value(operand.ok_or_else(|| miscounted("few"))?)?;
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
            passings.push(passing);
        }
        if arguments.next().is_some() { Err(miscounted("many")) } else { Ok((passings, args)) }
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
        let floats: Vec<Value> =
            results.iter().flat_map(|&result| lanes::split(b, result)).collect();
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
