//! Inline PTX: translated where every instruction is understood, and otherwise passed through.

use kerngrad_ir::{Op, Type, Value};

use super::body::Body;
use super::{Lowered, Refusal};
use crate::llvm::{Assembly, unescape};
use crate::ptx;

impl<'a> Body<'a, '_> {
    pub fn assembly(&mut self, assembly: &Assembly<'a>) -> Lowered<Vec<Value>> {
        let (results, args) =
            (self.part_types(&assembly.returns)?, self.values(&assembly.operands)?);
        let constraints = assembly.constraints.split(',');
        let inputs =
            Vec::from_iter(constraints.filter(|it| !it.is_empty() && !it.starts_with(['=', '~'])));
        let is_register = |ty: Type| ty.is_pointer() || (!ty.is_vector() && ty.bytes() >= 2);
        let mut types = results.iter().copied().chain(self.b.types(&args));
        if inputs.len() != args.len()
            || assembly.constraints.contains('*')
            || !types.all(is_register)
        {
            return Err(Refusal::unsupported("an operand of assembly that is not a register"));
        }
        // An operand such as `"+r"` is a result, and an input whose constraint is that result's number.
        let tied = |input: usize| {
            inputs[input].parse::<usize>().ok().filter(|&result| result < results.len())
        };
        let mut text = String::new();
        for input in 0..args.len() {
            if let Some(result) = tied(input) {
                let bits = 8 * results[result].bytes();
                text += &format!("mov.b{bits} %{result}, %{}; ", results.len() + input);
            }
        }
        text += &with_operands(&unescape(assembly.template), |number| {
            let input =
                number.checked_sub(results.len()).filter(|&it| inputs.get(it) == Some(&"n"));
            let immediate = input.and_then(|input| self.b.f.as_int(args[input]));
            immediate.map_or_else(|| format!("%{number}"), |value| value.to_string())
        });
        Ok(ptx::translate(&mut self.b, &text, &results, &args).unwrap_or_else(|| {
            let inst = self.b.inst(Op::Assembly(text.into()), &args, &results, &[]);
            self.b.f[inst].results.clone()
        }))
    }
}

/// Respells LLVM's `$1` and `${1:x}` as `operand` says, and its `$$` as `$`.
fn with_operands(template: &str, operand: impl Fn(usize) -> String) -> String {
    let (mut text, mut rest) = (String::new(), template);
    while let Some((plain, after)) = rest.split_once('$') {
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (inner, next) = braced.unwrap_or_else(|| after.split_at(digits(after).len()));
        text += plain;
        (rest, text) = match digits(inner).parse() {
            Ok(number) => (next, text + &operand(number)),
            Err(_) => (after.strip_prefix('$').unwrap_or(after), text + "$"),
        };
    }
    text + rest
}

fn digits(text: &str) -> &str {
    &text[..text.bytes().take_while(u8::is_ascii_digit).count()]
}
