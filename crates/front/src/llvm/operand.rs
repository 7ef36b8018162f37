//! Types, values and the attributes between them.

use kerngrad_ir::{Constant, Scalar};

use super::cursor::{Cursor, alignment, unexpected};
use super::lexer::{Token, unescape_bytes};
use super::operation::is_expression_opcode;
use super::{Argument, Attributes, Operand, Parsed, Type, Value};

impl<'a> Cursor<'_, 'a> {
    pub fn ty(&mut self) -> Parsed<Type<'a>> {
        self.nested(|cursor| match cursor.advance()? {
            Token::Local(name) => Ok(Type::Named(name)),
            Token::Word("ptr") => Ok(Type::Pointer(cursor.address_space()?)),
            Token::Word("target") => {
                // A pipe is a pointer to global memory, as clang 16 has it.
                let is_pipe = cursor.rest().get(1) == Some(&Token::Text("spirv.Pipe"));
                cursor.skip_group().map(|()| if is_pipe { Type::Pointer(1) } else { Type::Handle })
            }
            Token::Word(word) => primitive(word).ok_or_else(|| format!("the type `{word}`")),
            Token::Mark('{') => {
                Ok(Type::Struct { fields: cursor.list('}', Self::ty)?, packed: false })
            }
            Token::Mark('<') if cursor.eat('{') => {
                let fields = cursor.list('}', Self::ty)?;
                cursor.expect('>').map(|()| Type::Struct { fields, packed: true })
            }
            Token::Mark('<') => cursor.sequence('>', Type::Vector),
            Token::Mark('[') => cursor.sequence(']', Type::Array),
            other => Err(unexpected(Some(other))),
        })
    }

    fn sequence(
        &mut self,
        close: char,
        make: fn(u64, Box<Type<'a>>) -> Type<'a>,
    ) -> Parsed<Type<'a>> {
        let count = self.number()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(close).map(|()| make(count, Box::new(element)))
    }

    pub fn address_space(&mut self) -> Parsed<u32> {
        let number = if self.eat_word("addrspace") { self.parenthesised(Self::number)? } else { 0 };
        Ok(self.machine.space(number))
    }

    /// Skips linkage, calling convention and the like, up to a type.
    pub fn skip_to_type(&mut self) -> Parsed<()> {
        while self.peek_word().is_some_and(|word| !starts_type(word)) {
            self.advance()?;
            self.skip_group()?;
        }
        Ok(())
    }

    pub fn operand(&mut self) -> Parsed<Operand<'a>> {
        let ty = self.ty()?;
        self.operand_of(ty)
    }

    pub fn operand_of(&mut self, ty: Type<'a>) -> Parsed<Operand<'a>> {
        Ok(Operand { value: self.value(&ty)?, ty })
    }

    pub fn argument(&mut self) -> Parsed<Argument<'a>> {
        let ty = self.ty()?;
        let attributes = self.attributes()?;
        Ok(Argument { operand: self.operand_of(ty)?, attributes })
    }

    fn attributes(&mut self) -> Parsed<Attributes<'a>> {
        let mut attributes = Attributes::default();
        while self.peek_word().is_some_and(|word| !starts_value(word)) {
            match self.word()? {
                "align" => attributes.align = alignment(self.word()?),
                "noalias" => attributes.no_alias = true,
                "byval" => attributes.by_value = Some(self.parenthesised(Self::ty)?),
                "sret" => attributes.returned = Some(self.parenthesised(Self::ty)?),
                _ => self.skip_group()?,
            }
        }
        Ok(attributes)
    }

    pub fn value(&mut self, ty: &Type) -> Parsed<Value<'a>> {
        self.nested(|cursor| match cursor.advance()? {
            Token::Local(name) => Ok(Value::Local(name)),
            Token::Global(name) => Ok(Value::Global(name)),
            Token::Word(word) => cursor.constant(word, ty),
            Token::Mark('<') if cursor.eat('{') => {
                let fields = cursor.list('}', Self::operand)?;
                cursor.expect('>').map(|()| Value::List(fields))
            }
            Token::Mark('<') => cursor.list('>', Self::operand).map(Value::List),
            Token::Mark('[') => cursor.list(']', Self::operand).map(Value::List),
            Token::Mark('{') => cursor.list('}', Self::operand).map(Value::List),
            other => Err(unexpected(Some(other))),
        })
    }

    fn constant(&mut self, word: &'a str, ty: &Type) -> Parsed<Value<'a>> {
        Ok(match word {
            "true" => Value::Bits(1),
            "false" | "null" | "zeroinitializer" => Value::Zero,
            "undef" | "poison" => Value::Undefined,
            "splat" => Value::Splat(Box::new(self.parenthesised(Self::operand)?)),
            "c" => Value::Bytes(unescape_bytes(self.text()?)),
            _ if is_expression_opcode(word) => Value::Expression(Box::new(self.expression(word)?)),
            _ => Value::Bits(literal(word, ty).ok_or_else(|| format!("the constant `{word}`"))?),
        })
    }
}

fn primitive<'a>(word: &str) -> Option<Type<'a>> {
    match word {
        "void" => Some(Type::Void),
        "half" => Some(Type::Float(Scalar::F16)),
        "float" => Some(Type::Float(Scalar::F32)),
        "double" => Some(Type::Float(Scalar::F64)),
        _ => word.strip_prefix('i')?.parse().ok().map(Type::Int),
    }
}

fn starts_type(word: &str) -> bool {
    matches!(word, "ptr" | "target" | "bfloat" | "fp128") || primitive(word).is_some()
}

fn starts_value(word: &str) -> bool {
    const WORDS: &[&str] =
        &["true", "false", "null", "zeroinitializer", "undef", "poison", "splat", "c"];
    word.starts_with(|first: char| !first.is_ascii_alphabetic())
        || word.starts_with("f0x")
        || WORDS.contains(&word)
        || is_expression_opcode(word)
}

fn literal(word: &str, ty: &Type) -> Option<u64> {
    match ty {
        Type::Float(scalar) => float_bits(word, *scalar),
        _ => word.parse().ok().map(i64::cast_unsigned),
    }
}

fn float_bits(word: &str, scalar: Scalar) -> Option<u64> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    if let Some(digits) = word.strip_prefix("0xH").or(word.strip_prefix("f0x")) {
        return hex(digits);
    }
    let value = match word.strip_prefix("0x") {
        Some(digits) => f64::from_bits(hex(digits)?),
        None => word.replace("qnan", "nan").parse().ok()?,
    };
    // A float is written as the double of the same value. A cast would quieten a signalling NaN.
    if value.is_nan() && scalar == Scalar::F32 {
        let bits = value.to_bits();
        return Some((bits >> 63 << 31) | 0x7f80_0000 | (bits >> 29 & 0x007f_ffff));
    }
    Some(Constant::float(scalar.into(), value).bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_keep_their_bits() {
        let single = |word| float_bits(word, Scalar::F32);
        assert_eq!(single("-1.500000e+00"), Some((-1.5f32).to_bits().into()));
        assert_eq!(single("0x3FB99999A0000000"), Some(0.1f32.to_bits().into()));
        assert_eq!(single("0xFFF0000020000000"), Some(0xff80_0001));
        assert_eq!(single("+inf"), Some(0x7f80_0000));
        assert_eq!(float_bits("0xH3C00", Scalar::F16), Some(0x3c00));
    }
}
