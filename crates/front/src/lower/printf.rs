//! `printf`. Its strings are literals, so they become part of the format.

use kerngrad_ir::{Format, Op, Specifier, Type, Value};

use super::body::Body;
use super::{Lowered, Refusal};
use crate::builtins::before_generic_cast;

/// Wider fields are refused, not allocated.
const MAX_WIDTH: usize = 4096;

impl Body<'_, '_> {
    pub fn printf(&mut self, format: Value, args: &[Value]) -> Lowered<Value> {
        let source = self.literal(format)?;
        let Format { conversions, tail } = Format::parse(&source).map_err(|unknown| {
            Refusal::unsupported(format!("the conversion `{}`", unknown.trim_end()))
        })?;
        if conversions.len() > args.len() {
            return Err(Refusal::new("the format has more conversions than arguments"));
        }
        let (mut format, mut numbers) = (String::new(), Vec::new());
        for ((text, specifier), &arg) in conversions.into_iter().zip(args) {
            format += text;
            if specifier.letter == 's' {
                format += &padded(&self.literal(arg)?, specifier.field)?.replace('%', "%%");
            } else {
                // No device knows `z`, and a `size_t` is a `long`.
                let length = if specifier.length == "z" { "l" } else { specifier.length };
                format += &Specifier { length, ..specifier }.to_string();
                numbers.push(self.before_promotion(arg));
            }
        }
        Ok(self.b.value(Op::Printf((format + tail).into()), &numbers, Type::I32))
    }

    fn literal(&self, pointer: Value) -> Lowered<String> {
        let address = self.b.f.address(before_generic_cast(&self.b, pointer));
        let bytes =
            self.b.f.as_variable(address.root).and_then(|variable| variable.initial.as_deref());
        let text = bytes
            .filter(|_| address.terms.is_empty())
            .and_then(|bytes| bytes.get(usize::try_from(address.constant).ok()?..))
            .and_then(|bytes| bytes.split(|&byte| byte == 0).next())
            .ok_or_else(|| Refusal::new("the strings of `printf` must be literals"))?;
        Ok(String::from_utf8_lossy(text).into_owned())
    }
}

/// `text` as `%s` prints it with `modifiers`, such as `-8.3`.
fn padded(text: &str, modifiers: &str) -> Lowered<String> {
    let (width, precision) =
        modifiers.split_once('.').map_or((modifiers, None), |(w, p)| (w, Some(p)));
    let number = |digits: &str| {
        let number = if digits.is_empty() { Some(0) } else { digits.parse().ok() };
        let number = number.filter(|&number| number <= MAX_WIDTH);
        number.ok_or_else(|| Refusal::unsupported(format!("the conversion `%{modifiers}s`")))
    };
    let text: String = text.chars().take(precision.map_or(Ok(usize::MAX), number)?).collect();
    Ok(match width.strip_prefix('-') {
        Some(width) => format!("{text:<0$}", number(width)?),
        None => format!("{text:>0$}", number(width)?),
    })
}
