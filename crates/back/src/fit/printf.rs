//! CUDA's `printf` takes no vectors, and knows neither `hh` nor `hl`.

use kerngrad_ir::{Builder, Conversion, Inst, Op, Scalar, Type, Value};

use crate::{Dialect, Target};

/// CUDA's limit for one call.
const MAX_ARGUMENTS: usize = 32;

pub fn fit(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let Op::Printf(source) = b.f[inst].op.clone() else { return None };
    (target.dialect == Dialect::Cuda).then_some(())?;
    let (mut rest, mut args) = (&*source, b.f[inst].args.clone().into_iter());
    let mut calls = vec![(String::new(), Vec::new())];
    while let Some((plain, after)) = rest.split_once('%') {
        let conversion;
        (conversion, rest) =
            after.split_at(after.find(|it| "%aAcdeEfFgGiopsuxX".contains(it))? + 1);
        let (conversion, lanes) = match conversion {
            "%" => (conversion.into(), Vec::new()),
            _ => by_lanes(b, conversion, args.next()?),
        };
        if calls.last()?.1.len() + lanes.len() > MAX_ARGUMENTS {
            calls.push(Default::default());
        }
        let (format, numbers) = calls.last_mut()?;
        *format += plain;
        *format += &vec![format!("%{conversion}"); lanes.len().max(1)].join(",");
        numbers.extend(lanes);
    }
    calls.last_mut()?.0 += rest;
    let print = |(format, numbers): (String, Vec<_>)| {
        b.value(Op::Printf(format.into()), &numbers, Type::I32)
    };
    Vec::from_iter(calls.into_iter().map(print)).pop().map(|status| vec![status])
}

/// The conversion that prints one lane of `x`, and those lanes as it takes them.
fn by_lanes(b: &mut Builder, conversion: &str, x: Value) -> (String, Vec<Value>) {
    let Some(lengths) = conversion.find('v').or_else(|| conversion.find("hh")) else {
        return (conversion.into(), vec![x]);
    };
    let (flags, letter) = (&conversion[..lengths], &conversion[conversion.len() - 1..]);
    let sign = if matches!(letter, "d" | "i") { Conversion::SIGNED } else { Conversion::UNSIGNED };
    let fit = |b: &mut Builder, lane| match b.ty(lane) {
        Type::I8 | Type::I16 => b.convert_with(sign, lane, Scalar::I32),
        Type::I32 if conversion.contains("hh") => {
            let byte = b.convert(lane, Scalar::I8);
            b.convert_with(sign, byte, Scalar::I32)
        }
        _ => lane,
    };
    let length = if b.ty(x).element() == Type::I64 { "ll" } else { "" };
    (format!("{flags}{length}{letter}"), b.lanes(x).into_iter().map(|lane| fit(b, lane)).collect())
}
