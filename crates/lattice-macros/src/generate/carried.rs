//! What the code under an `if` or `for` does to the variables around it.
//!
//! If sites differ on whether or how often that code runs, the host still runs it exactly once. So
//! a variable that it assigns to goes through a variable of the kernel, and any other that it names
//! stays borrowed, which lets rustc refuse a change that the macro cannot see.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::{Expr, Ident};

use super::{Rewriter, support};
use crate::parse::{ancestors, variable};

/// The greatest use of a variable decides how it is carried.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Named,
    /// It is, or holds, a field that is written. The trace orders that by itself.
    HoldsField,
    Changed,
}

/// The statements that take variables through a branch or loop, whose `control` is in scope.
#[derive(Default)]
pub struct Carried {
    pub declare: TokenStream,
    pub save: TokenStream,
    pub restore: TokenStream,
    pub release: TokenStream,
}

impl Rewriter {
    /// Notes a use of the variable that holds `place`.
    pub fn note_place(&mut self, place: &Expr, kind: Use) {
        if let Some(name) = ancestors(place).last().and_then(variable) {
            self.note(name, kind);
        }
    }

    pub fn note(&mut self, name: &Ident, kind: Use) {
        self.uses.extend(self.position(name).map(|position| (position, kind)));
    }

    /// Carries the variables from outside that `inside` uses.
    pub fn carrying(&mut self, span: Span, inside: impl FnOnce(&mut Self)) -> Carried {
        let (earlier, outer) = (self.uses.len(), self.locals.len());
        inside(self);
        let (support, mut carried) = (support(span), Carried::default());
        let Carried { declare, save, restore, release } = &mut carried;
        for (position, local) in self.locals[..outer].iter().enumerate() {
            let uses = self.uses[earlier..].iter().filter(|(used, _)| *used == position);
            let slot = format_ident!("slot{position}", span = span);
            let (name, place) = (&local.name, local.place());
            match uses.map(|&(_, kind)| kind).max() {
                Some(Use::Changed) => {
                    declare.extend(quote_spanned!(span=> let #slot = control.declare(&#place);));
                    save.extend(quote_spanned!(span=> #slot.save(&#place);));
                    restore.extend(quote_spanned!(span=> #slot.restore(&mut #place);));
                }
                Some(Use::Named) if local.has_value => {
                    declare.extend(quote_spanned!(span=> let #slot = control.watch(&#name);));
                    release.extend(quote_spanned!(span=> #support::release(#slot);));
                }
                _ => {}
            }
        }
        carried
    }
}
