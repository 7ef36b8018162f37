//! `printf`. Its strings are literals, so they become part of the format.

use kerngrad_ir::{Op, Type, Value};

use super::body::Body;
use super::{Lowered, Refusal};
use crate::builtins::before_generic_cast;

/// Wider fields are refused, not allocated.
const MAX_WIDTH: usize = 4096;
/// What may stand between a `%` and its letter.
const MODIFIERS: &str = "-+ #0123456789.vhlz";

impl Body<'_, '_> {
    pub fn printf(&mut self, format: Value, args: &[Value]) -> Lowered<Value> {
        let source = self.literal(format)?;
        let (mut rest, mut args) = (source.as_str(), args.iter().copied());
        let (mut format, mut numbers) = (String::new(), Vec::new());
        while let Some((plain, after)) = rest.split_once('%') {
            let end = after.find(|letter| "%aAcdeEfFgGiopsuxX".contains(letter));
            let end = end.ok_or_else(|| Refusal::new("the format ends within a conversion"))?;
            let mut next = || {
                args.next()
                    .ok_or_else(|| Refusal::new("the format has more conversions than arguments"))
            };
            let conversion;
            (conversion, rest) = after.split_at(end + 1);
            if conversion[..end].contains(|letter| !MODIFIERS.contains(letter)) {
                return Err(Refusal::unsupported(format!("the conversion `%{conversion}`")));
            }
            format += plain;
            if let Some(modifiers) = conversion.strip_suffix('s') {
                format += &padded(&self.literal(next()?)?, modifiers)?.replace('%', "%%");
            } else {
                // No device knows `z`, and a `size_t` is a `long`.
                format += &format!("%{}", conversion.replace('z', "l"));
                if conversion != "%" {
                    numbers.push(self.before_promotion(next()?));
                }
            }
        }
        Ok(self.b.value(Op::Printf((format + rest).into()), &numbers, Type::I32))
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
