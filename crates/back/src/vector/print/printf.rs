//! `printf`, for one lane after the other.

use kerngrad_ir::{Format, Inst, Type};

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
fn scalar_format(format: &str) -> (String, Vec<(char, bool)>) {
    let Format { conversions, tail } = Format::parse(format).unwrap_or_default();
    let (mut format, mut letters) = (String::new(), Vec::new());
    for (text, specifier) in conversions {
        let length = match specifier.length {
            _ if !specifier.is_integer() => "",
            narrow @ ("h" | "hh") => narrow,
            _ => "ll",
        };
        format.extend([text, &specifier.by_lanes(length)]);
        letters.extend(vec![(specifier.letter, length == "ll"); specifier.lanes.into()]);
    }
    (format + tail, letters)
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
