//! CUDA's `printf` takes no vectors, and knows neither `hh` nor `hl`. That of NVIDIA's OpenCL
//! loses the text before a vector.

use kerngrad_ir::{Builder, Conversion, Format, Inst, Op, Scalar, Specifier, Type, Value};

use crate::{Dialect, SubGroups, Target};

/// CUDA's limit for one call.
const MAX_ARGUMENTS: usize = 32;

pub fn fit(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let Op::Printf(source) = b.f[inst].op.clone() else { return None };
    (target.sub_groups == SubGroups::Warps).then_some(())?;
    let long = if target.dialect == Dialect::Cuda { "ll" } else { "l" };
    let Format { conversions, tail } = Format::parse(&source).ok()?;
    let mut calls = vec![(String::new(), Vec::new())];
    for ((text, specifier), arg) in conversions.into_iter().zip(b.f[inst].args.clone()) {
        let (conversion, lanes) = by_lanes(b, specifier, arg, long);
        if calls.last()?.1.len() + lanes.len() > MAX_ARGUMENTS {
            calls.push(Default::default());
        }
        let (format, numbers) = calls.last_mut()?;
        format.extend([text, &conversion]);
        numbers.extend(lanes);
    }
    calls.last_mut()?.0 += tail;
    let print = |(format, numbers): (String, Vec<_>)| {
        b.value(Op::Printf(format.into()), &numbers, Type::I32)
    };
    Vec::from_iter(calls.into_iter().map(print)).pop().map(|status| vec![status])
}

/// The conversions that print the lanes of `x`, and those lanes as they take them.
fn by_lanes(b: &mut Builder, specifier: Specifier, x: Value, long: &str) -> (String, Vec<Value>) {
    let is_byte = specifier.length == "hh";
    if specifier.lanes == 1 && !is_byte {
        return (specifier.to_string(), vec![x]);
    }
    let sign = if specifier.is_signed() { Conversion::SIGNED } else { Conversion::UNSIGNED };
    let fit = |b: &mut Builder, lane| match b.ty(lane) {
        Type::I8 | Type::I16 => b.convert_with(sign, lane, Scalar::I32),
        Type::I32 if is_byte => {
            let byte = b.convert(lane, Scalar::I8);
            b.convert_with(sign, byte, Scalar::I32)
        }
        _ => lane,
    };
    let length = if b.ty(x).element() == Type::I64 { long } else { "" };
    let conversions = Specifier { lanes: b.ty(x).lanes(), ..specifier }.by_lanes(length);
    (conversions, b.lanes(x).into_iter().map(|lane| fit(b, lane)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nvidia_gets_vectors_lane_by_lane() {
        let kernel = r#"kernel k(%x: *global i64x2) {
          %v: i64x2 = load %x
          %status: i32 = printf "v %v2ld" %v
        }"#;
        let nvidia = Target::opencl_with("cl_nv_device_attribute_query");
        for (target, format) in
            [(Target::OPENCL, "v %v2ld"), (nvidia, "v %ld,%ld"), (Target::CUDA, "v %lld,%lld")]
        {
            let source = crate::emit(&[kernel.parse().unwrap()], &target).unwrap();
            assert!(source.contains(&format!("printf(\"{format}\"")), "{source}");
        }
    }
}
