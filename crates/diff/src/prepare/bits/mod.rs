//! Floats that travel as integers.
//!
//! The demand for floats spreads backwards. An integer written over a float becomes a bit cast and a
//! float store. A bit cast to a float is replaced by float twins of the operations that moved the
//! bits, down to loads, which put floats in more memory. Any bit cast left is [`refuse_mangling`]'s.

mod mangling;
mod twins;
mod words;
mod writes;

use kerngrad_ir::{Function, Value};
pub use mangling::refuse_mangling;

use super::Activity;
use super::contents::Contents;

/// Each round follows the floats through one more piece of memory. What is not reached is refused.
const MAX_ROUNDS: usize = 64;

/// Gives float types to what carries active floats. Returns where floats then are.
pub fn retype(f: &mut Function, wrt: &[Value], of: &[Value]) -> Contents {
    let declared = [wrt, of].concat();
    let survey = |f: &Function| Contents::of(f, Activity::through_integers(f, wrt, of), &declared);
    let mut contents = survey(f);
    for _ in 0..MAX_ROUNDS {
        let changed = writes::retype(f, &contents) || twins::replace_casts(f, contents.suspects());
        if !changed {
            break;
        }
        kerngrad_opt::simplify(f);
        contents = survey(f);
    }
    contents
}
