//! `printf`, for one lane after the other.

use kerngrad_ir::{Inst, Type};

use super::Printer;
use crate::prelude::CType;
use crate::print::string_literal;

impl Printer<'_> {
    pub(super) fn printf(&mut self, inst: Inst, format: &str) {
        let (format, conversions) = scalar_format(format);
        let mut operands = vec![string_literal(format.as_bytes())];
        for (&arg, (conversion, is_long)) in self.f[inst].args.iter().zip(conversions) {
            let (x, ty) = (self.lane(arg, "kg_lane"), self.f.ty(arg));
            let number = self.type_name(CType::new(ty, !"di".contains(conversion)), false);
            operands.push(match conversion {
                'p' => format!("(void*)({number}){x}"),
                _ if is_long => format!("(long long)({number}){x}"),
                'c' | 'd' | 'i' | 'o' | 'u' | 'x' | 'X' => format!("(int){x}"),
                _ => format!("(double)({number}){x}"),
            });
        }
        let name = self.helper("print", CType::signed(Type::I32));
        self.for_each_lane(None, &format!("{name}({})", operands.join(", ")));
        if self.used.contains(&self.f[inst].results[0]) {
            self.define(self.f[inst].results[0], "0");
        }
    }
}

/// OpenCL's format as C's, with a conversion for each component of a vector, and their letters.
/// Each says whether it reads a `long long`, as those of integers do that are of no narrower length.
fn scalar_format(mut rest: &str) -> (String, Vec<(char, bool)>) {
    let (mut format, mut letters) = (String::new(), Vec::new());
    while let Some((plain, after)) = rest.split_once('%') {
        let Some(end) = after.find(|letter| "%aAcdeEfFgGiopuxX".contains(letter)) else { break };
        let (modifiers, letter) = (&after[..end], char::from(after.as_bytes()[end]));
        let length = &modifiers[modifiers.trim_end_matches(['h', 'l']).len()..];
        let modifiers = &modifiers[..modifiers.len() - length.len()];
        let (flags, count) = modifiers.split_once('v').unwrap_or((modifiers, "1"));
        let count = count.parse().unwrap_or(1_usize).min(16);
        let length = match length {
            _ if !"diouxX".contains(letter) => "",
            "h" | "hh" => length,
            _ => "ll",
        };
        format += plain;
        format += &vec![format!("%{flags}{length}{letter}"); count].join(",");
        letters.extend(std::iter::repeat_n(
            (letter, length == "ll"),
            if letter == '%' { 0 } else { count },
        ));
        rest = &after[end + 1..];
    }
    (format + rest, letters)
}

#[cfg(test)]
mod tests {
    use super::scalar_format;

    #[test]
    fn vectors_become_their_components() {
        let (format, letters) = scalar_format("%2.1v2hlf%% %ld %v2hhx\n");
        assert_eq!(format, "%2.1f,%2.1f%% %lld %hhx,%hhx\n");
        assert_eq!(letters, [('f', false), ('f', false), ('d', true), ('x', false), ('x', false)]);
    }
}
