//! C expressions, with parentheses only where the grammar or a reader needs them.

use std::fmt;

use kerngrad_ir::{Constant, Type};

use crate::prelude::CType;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Conditional,
    /// `&&`, `||`, shifts and bitwise operators, whose order among themselves few remember.
    Logical,
    Comparison,
    Additive,
    Multiplicative,
    Unary,
    Postfix,
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub text: String,
    pub precedence: Precedence,
    pub ty: CType,
    pub constant: Option<Constant>,
    pub shape: Shape,
}

/// What later steps need to know of an expression's outermost operator.
#[derive(Clone, Debug)]
pub enum Shape {
    Opaque,
    Binary(Box<Binary>),
    /// A boolean whose negation is this.
    Opposite(Box<Expr>),
    /// The bits of this integer, with the other signedness.
    Reinterpreted(Box<Expr>),
}

#[derive(Clone, Debug)]
pub struct Binary {
    left: String,
    operator: &'static str,
    right: String,
}

impl Expr {
    pub fn new(text: String, precedence: Precedence, ty: CType) -> Self {
        Self { text, precedence, ty, constant: None, shape: Shape::Opaque }
    }

    /// A variable, or anything else that binds as tightly.
    pub fn name(text: String, ty: CType) -> Self {
        Self::new(text, Precedence::Postfix, ty)
    }

    pub fn call(function: &str, args: &[Self], ty: CType) -> Self {
        Self::name(format!("{function}({})", list(args)), ty)
    }

    /// The text for a place that needs at least this precedence.
    pub fn at(&self, precedence: Precedence) -> String {
        if self.precedence >= precedence { self.text.clone() } else { format!("({self})") }
    }

    fn above(&self, precedence: Precedence) -> String {
        if self.precedence > precedence { self.text.clone() } else { format!("({self})") }
    }

    pub fn typed(self, ty: CType) -> Self {
        Self { ty, ..self }
    }

    pub fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub fn prefixed(&self, operator: &str) -> Self {
        let operand = self.at(Precedence::Unary);
        let text = if operator == "-" && operand.starts_with('-') {
            format!("-({operand})")
        } else {
            format!("{operator}{operand}")
        };
        Self::new(text, Precedence::Unary, self.ty)
    }

    pub fn suffixed(&self, suffix: &str, ty: CType) -> Self {
        Self::name(self.at(Precedence::Postfix) + suffix, ty)
    }

    pub fn cast(&self, name: &str, ty: CType) -> Self {
        self.prefixed(&format!("({name})")).typed(ty)
    }

    pub fn binary(&self, operator: &'static str, right: &Self) -> Self {
        use Precedence::*;
        let (precedence, lowest_left, lowest_right) = match operator {
            "*" | "/" | "%" => (Multiplicative, Multiplicative, Unary),
            "+" | "-" => (Additive, Additive, Multiplicative),
            "==" | "!=" | "<" | "<=" | ">" | ">=" => (Comparison, Additive, Additive),
            "&&" | "||" => (Logical, Comparison, Comparison),
            _ => (Logical, Unary, Unary),
        };
        let chained = precedence == Logical
            && matches!(&self.shape, Shape::Binary(left) if left.operator == operator);
        let left = if chained { self.text.clone() } else { self.at(lowest_left) };
        let text = format!("{left} {operator} {}", right.at(lowest_right));
        let ty = if precedence == Comparison { CType::signed(Type::BOOL) } else { self.ty };
        let parts = Binary { left: self.text.clone(), operator, right: right.text.clone() };
        Self::new(text, precedence, ty).shaped(Shape::Binary(Box::new(parts)))
    }

    pub fn conditional(&self, then: &Self, otherwise: &Self) -> Self {
        let [condition, chosen] = [self, then].map(|part| part.above(Precedence::Conditional));
        Self::new(format!("{condition} ? {chosen} : {otherwise}"), Precedence::Conditional, then.ty)
    }

    pub fn negated(&self) -> Self {
        let opposite = match &self.shape {
            Shape::Opposite(opposite) => (**opposite).clone(),
            _ => self.prefixed("!"),
        };
        opposite.shaped(Shape::Opposite(Box::new(self.clone().shaped(Shape::Opaque))))
    }

    pub fn mentions(&self, variable: &Self) -> bool {
        self.text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| word == variable.text)
    }

    /// The statement that stores `value` here, as a compound assignment where it can be one.
    pub fn assignment(&self, value: &Self) -> String {
        if let Shape::Binary(parts) = &value.shape
            && !value.ty.ty.is_bool()
        {
            let Binary { left, operator, right } = &**parts;
            if *left == self.text {
                return format!("{self} {operator}= {right};");
            }
            if *right == self.text && matches!(*operator, "+" | "*") && !self.ty.ty.is_pointer() {
                return format!("{self} {operator}= {left};");
            }
        }
        format!("{self} = {value};")
    }
}

pub fn list(items: &[Expr]) -> String {
    items.iter().map(|item| item.text.as_str()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
