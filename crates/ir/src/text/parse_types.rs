//! Reads types, layouts and constants.

use std::sync::Arc;

use super::lexer::{Parsed, Tokens};
use crate::*;

const MAX_LAYOUT_DEPTH: usize = 128;

/// A number type, and whether it is spelled unsigned.
fn number_type(word: &str) -> Option<(Scalar, u8, bool)> {
    let (scalar, lanes) = word.split_once('x').unwrap_or((word, "1"));
    let lanes = lanes.parse().ok().filter(|&lanes| Type::is_lane_count(lanes))?;
    match scalar.strip_prefix('u') {
        Some(bits) => Some((Scalar::int_of(bits.parse().ok()?)?, lanes, true)),
        None => Some((Scalar::from_name(scalar)?, lanes, false)),
    }
}

fn handle_type(word: &str) -> Option<Type> {
    if word == "sampler" {
        return Some(Type::Sampler);
    }
    let (shape, access) = word.split_once('.')?;
    Some(Type::Image(ImageShape::from_name(shape)?, ImageAccess::from_name(access)?))
}

pub(super) fn constant(word: &str, ty: Type) -> Option<Constant> {
    if let Some(digits) = word.strip_prefix("0x") {
        return Some(Constant::int(ty, u64::from_str_radix(digits, 16).ok()? as i64));
    }
    Some(match ty.scalar() {
        Some(Scalar::Bool) => Constant::int(ty, word.parse::<bool>().ok()?.into()),
        Some(Scalar::F64) => Constant::float(ty, word.parse().ok()?),
        Some(Scalar::F16 | Scalar::F32) => Constant::float(ty, word.parse::<f32>().ok()?.into()),
        _ => Constant::int(ty, word.parse::<i128>().ok()? as i64),
    })
}

impl Tokens<'_> {
    /// A type, and whether it is spelled unsigned.
    pub fn type_and_sign(&mut self) -> Parsed<(Type, bool)> {
        if self.eat_mark('*') {
            return Ok((Type::Pointer(self.space()?), false));
        }
        self.word("a type", |word| match number_type(word) {
            Some((scalar, lanes, unsigned)) => Some((Type::Number(scalar, lanes), unsigned)),
            None => Some((handle_type(word)?, false)),
        })
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        Ok(self.type_and_sign()?.0)
    }

    pub fn space(&mut self) -> Parsed<Space> {
        self.word("an address space", Space::from_name)
    }

    pub fn layout(&mut self) -> Parsed<Layout> {
        self.nested_layout(0)
    }

    fn nested_layout(&mut self, depth: usize) -> Parsed<Layout> {
        if depth > MAX_LAYOUT_DEPTH {
            return Err(Diagnostic::new(self.location(), "this layout is nested too deeply"));
        }
        if self.eat_mark('*') {
            return Ok(Layout::Pointer(self.space()?));
        }
        if self.eat_mark('[') {
            let count = self.number()?;
            self.keyword("x")?;
            let element = self.nested_layout(depth + 1)?;
            self.mark(']')?;
            return Ok(Layout::array(element, count));
        }
        let is_union = self.eat_word("union");
        if is_union || self.eat_word("struct") {
            return self.struct_layout(is_union, depth);
        }
        let (scalar, lanes, unsigned) = self.word("a layout", number_type)?;
        Ok(Layout::Number { scalar, lanes, unsigned })
    }

    fn struct_layout(&mut self, is_union: bool, depth: usize) -> Parsed<Layout> {
        let name = self.name()?;
        self.keyword("size")?;
        let size = self.number()?;
        self.keyword("align")?;
        let align = self.number()?;
        let fields = self.parenthesised(|tokens| {
            let offset = tokens.number()?;
            tokens.mark(':')?;
            Ok(Field { offset, layout: tokens.nested_layout(depth + 1)? })
        })?;
        Ok(Layout::Struct(Arc::new(StructLayout { name, size, align, fields, is_union })))
    }

    /// One item or more, between commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_mark(',') {
            self.skip_line_ends();
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesised<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.mark('(')?;
        self.skip_line_ends();
        let items = if self.at_mark(')') { Vec::new() } else { self.list(item)? };
        self.skip_line_ends();
        self.mark(')')?;
        Ok(items)
    }
}
