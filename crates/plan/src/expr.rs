//! Integer expressions that the host evaluates before a launch.

use serde::{Deserialize, Serialize};

/// An expression over signed 64-bit integers. Arithmetic saturates, and truth is "not zero".
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Expr {
    /// A constant.
    Number(i64),
    /// What the host looks up.
    Fact(Fact),
    /// An operator, then its left and right operands. Both are always evaluated.
    Apply(Operator, Box<Expr>, Box<Expr>),
}

/// A number that the host knows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    /// An integer argument, read as signed.
    Signed(String),
    /// An integer argument, read as unsigned.
    Unsigned(String),
    /// The size of a buffer or of a local-memory argument.
    Bytes(String),
    /// What a `let`, `read` or `for` step named.
    Variable(String),
    /// The caller's geometry; one in the dimensions that it does not have.
    GlobalSize(u8),
    /// The caller's work-group size in dimension 0, 1 or 2; one in those that it does not have.
    LocalSize(u8),
    /// The bytes of scratch that the plan may spend on tapes.
    MemoryBudget,
    /// The bytes of local memory that the device gives a work-group.
    LocalMemoryLimit,
}

/// A function of two numbers `a` and `b` that is defined for all of them. Truth is given as 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    /// `a + b`, saturating.
    Add,
    /// `a - b`, saturating.
    Sub,
    /// `a * b`, saturating.
    Mul,
    /// Rounds toward zero; a division by zero gives zero, as does its remainder.
    Div,
    /// The remainder of `Div`, with the sign of `a`.
    Rem,
    /// The lesser.
    Min,
    /// The greater.
    Max,
    /// Whether `a == b`.
    Eq,
    /// Whether `a <= b`.
    Le,
    /// Whether neither is zero.
    And,
    /// Whether either is not zero.
    Or,
}

impl Operator {
    /// `a operator b`, as every host must compute it.
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a.saturating_add(b),
            Self::Sub => a.saturating_sub(b),
            Self::Mul => a.saturating_mul(b),
            Self::Div => a.checked_div(b).unwrap_or(0),
            Self::Rem => a.checked_rem(b).unwrap_or(0),
            Self::Min => a.min(b),
            Self::Max => a.max(b),
            Self::Eq => (a == b).into(),
            Self::Le => (a <= b).into(),
            Self::And => (a != 0 && b != 0).into(),
            Self::Or => (a != 0 || b != 0).into(),
        }
    }
}

impl Expr {
    /// The number that a step gave this name.
    pub fn variable(name: &str) -> Self {
        Fact::Variable(name.into()).into()
    }

    /// The size of the buffer or local-memory argument of this name.
    pub fn bytes(buffer: &str) -> Self {
        Fact::Bytes(buffer.into()).into()
    }

    /// `self operator other`, folded where that is trivial.
    #[must_use]
    pub fn apply(self, operator: Operator, other: impl Into<Self>) -> Self {
        use {Expr::Number, Operator::*};
        match (operator, self, other.into()) {
            (_, Number(a), Number(b)) => Number(operator.apply(a, b)),
            (Mul, Number(0), _) | (Mul, _, Number(0)) => Number(0),
            (Add, Number(0), x) | (Add | Sub, x, Number(0)) => x,
            (Mul, Number(1), x) | (Mul | Div, x, Number(1)) => x,
            (Min | Max, a, b) if a == b => a,
            (Eq | Le, a, b) if a == b => Number(1),
            (_, a, b) => Self::Apply(operator, Box::new(a), Box::new(b)),
        }
    }

    /// Whether all the conditions hold.
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        let open = conditions.into_iter().filter(|condition| *condition != Self::Number(1));
        Self::combine(Operator::And, open.collect()).unwrap_or(Self::Number(1))
    }

    /// The terms, if there are any, under an associative operator. Many make a balanced tree, since
    /// readers of JSON limit its depth.
    pub fn combine(operator: Operator, mut terms: Vec<Self>) -> Option<Self> {
        const LONGEST_CHAIN: usize = 16;
        if terms.len() <= LONGEST_CHAIN {
            return terms.into_iter().reduce(|a, b| a.apply(operator, b));
        }
        let later = Self::combine(operator, terms.split_off(terms.len() / 2))?;
        Some(Self::combine(operator, terms)?.apply(operator, later))
    }

    /// Its value, with each fact from `lookup`, or the first error of that.
    pub fn evaluate<E>(&self, lookup: &impl Fn(&Fact) -> Result<i64, E>) -> Result<i64, E> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Fact(fact) => lookup(fact),
            Self::Apply(operator, a, b) => {
                Ok(operator.apply(a.evaluate(lookup)?, b.evaluate(lookup)?))
            }
        }
    }
}

impl From<i64> for Expr {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<Fact> for Expr {
    fn from(fact: Fact) -> Self {
        Self::Fact(fact)
    }
}

macro_rules! arithmetic {
    ($($operator:ident: $method:ident),*) => {$(
        impl<T: Into<Expr>> std::ops::$operator<T> for Expr {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.apply(Operator::$operator, other)
            }
        }
    )*};
}

arithmetic!(Add: add, Sub: sub, Mul: mul, Div: div, Rem: rem);
