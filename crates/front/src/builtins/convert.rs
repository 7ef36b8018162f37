//! `convert_TYPE[_sat][_ROUNDING]`.

use kerngrad_ir::{Builder, Conversion, Rounding, Value};

use super::Builtin;

pub fn lower(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let (target, rounding) = split_rounding(call.name.strip_prefix("convert_")?);
    let (&[x], to) = (&call.args[..], call.result?.scalar()?) else { return None };
    let involves_float = to.is_float() || b.ty(x).is_float();
    let conversion = Conversion {
        from_signed: !call.unsigned,
        to_signed: !target.starts_with('u'),
        saturate: target.ends_with("_sat") && to.is_int(),
        rounding: if involves_float { rounding } else { Rounding::Default },
    };
    Some(vec![b.convert_with(conversion, x, to)])
}

/// Splits a suffix such as `_rte` off a name.
pub fn split_rounding(name: &str) -> (&str, Rounding) {
    name.rsplit_once('_')
        .and_then(|(stem, suffix)| Some((stem, Rounding::from_name(suffix)?)))
        .unwrap_or((name, Rounding::Default))
}
