//! `if` and `for`. What the host can decide runs as in Rust, and the rest becomes a region.

use std::marker::PhantomData;

use super::merge::{Arm, Join, Variable};
use crate::trace::Term;
use crate::trace::graph::Operation;
use crate::{Expr, Operand};

#[diagnostic::on_unimplemented(message = "a condition must be a `bool`, not `{Self}`")]
pub trait Condition {
    const IS_TRACED: bool;

    /// Keeps a variable borrowed, if sites may differ.
    type Watch<'a>: Default;

    /// Whether to run the arm that is for this truth.
    fn enter(&self, truth: bool) -> bool;
}

impl Condition for bool {
    const IS_TRACED: bool = false;

    type Watch<'a> = ();

    fn enter(&self, truth: bool) -> bool {
        *self == truth
    }
}

impl Condition for Expr<bool> {
    const IS_TRACED: bool = true;

    type Watch<'a> = PhantomData<&'a ()>;

    fn enter(&self, truth: bool) -> bool {
        match truth {
            true => Term::effect(Operation::If, &[self.term()]),
            false => Term::effect(Operation::Else, &[]),
        }
        true
    }
}

#[diagnostic::on_unimplemented(
    message = "this condition must be the same at all sites, but it is a `{Self}`",
    note = "only the host can run `while`, `break`, `continue` and `return`, or set a `let` later",
    note = "use a `for` with an `if` inside it, or `let value = if … else …`",
    note = "a `let mut` number may differ between sites, unless it is a `usize`"
)]
pub trait Known {
    fn truth(&self) -> bool;
}

#[diagnostic::do_not_recommend]
impl Known for bool {
    fn truth(&self) -> bool {
        *self
    }
}

pub fn on_host(condition: &impl Known) -> bool {
    condition.truth()
}

pub struct Control<C> {
    condition: C,
    /// The variables that take the value of an `if` out of its arms.
    results: Option<Vec<Term>>,
}

pub fn branch<C: Condition + Copy>(condition: &C) -> Control<C> {
    Control { condition: *condition, results: None }
}

impl<C: Condition> Control<C> {
    pub fn declare<T: Variable<C> + ?Sized>(&self, variable: &T) -> Slot<T> {
        let variables = variable.arm_terms().into_iter().map(Term::declare).collect();
        Slot { variables, terms: T::arm_terms, restore: T::restore }
    }

    pub fn watch<'a, T: ?Sized>(&self, _variable: &'a T) -> C::Watch<'a> {
        Default::default()
    }

    pub fn enter(&self, truth: bool) -> bool {
        self.condition.enter(truth)
    }

    pub fn leave<T: Arm<C>>(&mut self, value: T) -> T {
        match &self.results {
            Some(results) => store(results, value.arm_terms()),
            None => self.results = Some(value.arm_terms().into_iter().map(Term::declare).collect()),
        }
        value
    }

    pub fn join<A: Join<B, C, Kind>, B, Kind>(self, a: Option<A>, b: Option<B>) -> A::Joined {
        self.end_of_trip();
        A::join(a, b, &self.results.unwrap_or_default())
    }

    pub fn end_of_trip(&self) {
        if C::IS_TRACED {
            Term::effect(Operation::End, &[]);
        }
    }
}

pub fn release<Watch>(_: Watch) {}

/// Where the kernel keeps a variable of the body. It has no bounds, so a wrong type is one error.
pub struct Slot<T: ?Sized> {
    variables: Vec<Term>,
    terms: fn(&T) -> Vec<Term>,
    restore: fn(&mut T, &[Term]),
}

impl<T: ?Sized> Slot<T> {
    pub fn save(&self, variable: &T) {
        store(&self.variables, (self.terms)(variable));
    }

    pub fn restore(&self, variable: &mut T) {
        (self.restore)(variable, &self.variables);
    }
}

fn store(variables: &[Term], values: Vec<Term>) {
    variables.iter().zip(values).for_each(|(variable, value)| variable.set(value));
}
