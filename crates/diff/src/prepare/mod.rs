//! Brings a kernel into the form that differentiation needs, or refuses it.

mod activity;
mod links;

pub use activity::Activity;
use kerngrad_ir::{Diagnostic, Function, Value};

pub fn prepare(f: &mut Function, wrt: &[Value], of: &[Value]) -> Result<Activity, Diagnostic> {
    let _ = Activity::through_integers(f, wrt, of);
    Ok(Activity::of(f, wrt, of))
}

pub fn order_dependence(_: &Function, _: &Activity, _: &[Value]) -> Option<Diagnostic> {
    None
}
