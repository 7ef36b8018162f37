//! Numbers that are passed by value.

use kerngrad::{Sampler, Scalar};
use pyo3::prelude::*;

use crate::error::{Error, Result};

/// Each type of number, with NumPy's name for it.
const DTYPES: [(Scalar, &str); 11] = [
    (Scalar::I8, "int8"),
    (Scalar::U8, "uint8"),
    (Scalar::I16, "int16"),
    (Scalar::U16, "uint16"),
    (Scalar::I32, "int32"),
    (Scalar::U32, "uint32"),
    (Scalar::I64, "int64"),
    (Scalar::U64, "uint64"),
    (Scalar::F16, "float16"),
    (Scalar::F32, "float32"),
    (Scalar::F64, "float64"),
];

pub fn dtype(scalar: Scalar) -> &'static str {
    DTYPES.iter().find(|it| it.0 == scalar).map_or("unknown", |it| it.1)
}

pub fn scalar(dtype: &str) -> Option<Scalar> {
    DTYPES.iter().find(|it| it.1 == dtype).map(|it| it.0)
}

/// The bytes of a number. A float is rounded, and an integer must fit. `name` is a phrase.
pub fn encode(number: &Bound<'_, PyAny>, name: &str, scalar: Scalar) -> Result<Vec<u8>> {
    let wrong = |help: String| {
        let given = number.repr().map_or_else(|_| "?".into(), |text| text.to_string());
        Error::usage(
            format!("{name} is passed by value as {}, and was given {given}", dtype(scalar)),
            help,
        )
    };
    if scalar.is_float() {
        let float: f64 = number.extract().map_err(|_| wrong("pass a real number".into()))?;
        return Ok(match scalar {
            Scalar::F16 => half::f16::from_f64(float).to_le_bytes().into(),
            Scalar::F32 => (float as f32).to_le_bytes().into(),
            _ => float.to_le_bytes().into(),
        });
    }
    let bits = 8 * scalar.size();
    let least = if dtype(scalar).starts_with('u') { 0 } else { -(1_i128 << (bits - 1)) };
    let most = least + (1 << bits) - 1;
    let integer = (number.extract::<i64>().map(i128::from))
        .or_else(|_| number.extract::<u64>().map(i128::from))
        .or_else(|_| number.extract::<bool>().map(i128::from));
    let integer = integer.ok().filter(|it| (least..=most).contains(it));
    let integer =
        integer.ok_or_else(|| wrong(format!("pass an integer from {least} to {most}")))?;
    Ok(integer.to_le_bytes()[..scalar.size()].into())
}

#[pyfunction]
pub fn encode_number(number: &Bound<'_, PyAny>, name: &str, dtype: &str) -> Result<Vec<u8>> {
    encode(number, name, scalar(dtype).ok_or_else(|| Error::internal(dtype))?)
}

#[pyfunction]
pub fn sampler_flags(names: &str) -> Result<u32> {
    Ok(names.parse::<Sampler>()?.flags())
}
