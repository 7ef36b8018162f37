//! `let mut`, and assignments to variables, elements and fields.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Local, Pat, Stmt, parse_quote_spanned};

use super::carried::Use;
use super::operators::{field_name, spelling};
use super::{Rewriter, hidden, support};
use crate::parse::{ancestors, bindings, parent, root, start_of_path, variable};

impl Rewriter {
    /// Gives the statements that make the mutable numbers and tensors of a `let` symbolic, since
    /// they may be given values that differ between sites.
    pub fn declaration(&mut self, local: &mut Local) -> Vec<Stmt> {
        let Some(init) = &mut local.init else {
            let names = bindings(&mut local.pat).into_iter().map(|it| it.ident.clone());
            self.locals.extend(names.map(super::Local::deferred));
            return Vec::new();
        };
        self.expr(&mut init.expr);
        if let Some((_, otherwise)) = &mut init.diverge {
            self.expr(otherwise);
        }
        self.declare(&mut local.pat);
        let by_value = bindings(&mut local.pat).into_iter().filter(|it| it.by_ref.is_none());
        let lifted = by_value.filter_map(|binding| {
            let (mutable, name) = (binding.mutability.take()?, &binding.ident);
            let span = hidden(name.span());
            let support = support(span);
            Some(parse_quote_spanned! {span=>
                let #mutable #name = {
                    use #support::{Keep as _, Lift as _};
                    (&#support::probe(&#name)).kind().apply(#name)
                };
            })
        });
        lifted.collect()
    }

    pub fn assignment(
        &mut self,
        place: &mut Expr,
        op: Option<BinOp>,
        value: &mut Expr,
    ) -> Option<TokenStream> {
        self.expr(value);
        if let Expr::Tuple(_) | Expr::Array(_) = place {
            return self.destructuring(place, value);
        }
        let local = variable(place).and_then(|name| self.position(name));
        if local.is_some_and(|position| !self.locals[position].has_value) {
            // It may be the variable's first value, so it cannot be carried.
            self.exits += 1;
            return None;
        }
        self.check_place(place);
        // A call may give the place, as in `*terms.last_mut().unwrap() = …`.
        if variable(root(place)).is_none() {
            self.expr(root(place));
        }
        let span = hidden(value.span());
        let (support, new) = (support(span), quote_spanned!(span=> value));
        let update = self.update(place, &|place| match op {
            Some(op) => quote!(#place #op #new),
            None => {
                quote_spanned!(span=> { let place = &mut #place; #support::assign(place, #new) })
            }
        });
        Some(quote_spanned!(span=> { let #new = #value; #update }))
    }

    /// `(a, b) = …` is as many assignments.
    fn destructuring(&mut self, whole: &mut Expr, value: &Expr) -> Option<TokenStream> {
        let parts = match whole {
            Expr::Tuple(it) => &mut it.elems,
            Expr::Array(it) => &mut it.elems,
            _ => return None,
        };
        let mut assignments = Vec::new();
        for (position, part) in parts.iter_mut().enumerate() {
            if !matches!(part, Expr::Infer(_) | Expr::Range(_)) {
                let name = quote::format_ident!("part{position}", span = hidden(part.span()));
                let mut place = std::mem::replace(part, Expr::Verbatim(quote!(#name)));
                let assignment = self.assignment(&mut place, None, &mut part.clone());
                assignments.push(assignment.unwrap_or_else(|| quote!(#place = #name)));
            }
        }
        Some(quote!({ let #whole = #value; #(#assignments;)* }))
    }

    fn check_place(&mut self, place: &Expr) {
        let access = ancestors(place).find_map(|part| match part {
            Expr::Index(it) if self.is_site(start_of_path(&it.index)) => Some(it),
            _ => None,
        });
        let holder = ancestors(place).last().and_then(variable);
        let is_captured = holder.is_some_and(|name| self.position(name).is_none());
        match access {
            Some(access) if variable(&access.index).is_none() => self.refuse(
                &access.index,
                "a loop writes only its own site\nhelp: read from the opposite neighbour instead",
            ),
            Some(access) if self.is_one_field(&access.expr) => {
                self.written.push(spelling(&access.expr));
            }
            Some(_) => self.note_place(place, Use::HoldsField),
            None if is_captured => self.refuse(
                place,
                "all sites would assign to this at once\n\
                 help: declare it inside the loop, index a field by the site, or add up with `sum!`",
            ),
            None => self.note_place(place, Use::Changed),
        }
    }

    /// Code that applies `change` to a place. An element of a field or of a symbolic tensor has no
    /// address, so each index becomes a call that lends it to a closure.
    fn update(&mut self, place: &Expr, change: &dyn Fn(TokenStream) -> TokenStream) -> TokenStream {
        let is_indexed = ancestors(place).any(|part| matches!(part, Expr::Index(_)));
        let Some(whole) = parent(place).filter(|_| is_indexed) else {
            return change(quote!(#place));
        };
        match place {
            Expr::Index(access) => {
                let span = hidden(access.index.span());
                let (support, mut index) = (support(span), (*access.index).clone());
                let name = field_name(whole).filter(|_| self.is_site(variable(&index)));
                self.expr(&mut index);
                if let Some(name) = name {
                    index = Expr::Verbatim(quote_spanned!(span=> #support::naming(#name, #index)));
                }
                let (at, part) = (format!("index{}", ancestors(place).count()), "part");
                let [at, part] = [&*at, part].map(|name| syn::Ident::new(name, span));
                let inner = change(quote_spanned!(span=> (*#part)));
                let update = self.update(
                    whole,
                    &|whole| quote_spanned!(span=> #whole.update_at(#at, |#part| #inner)),
                );
                quote_spanned!(span=> { use #support::UpdateAt as _; let #at = #index; #update })
            }
            Expr::Field(syn::ExprField { member, .. }) => {
                self.update(whole, &|whole| change(quote!(#whole.#member)))
            }
            Expr::Unary(_) => self.update(whole, &|whole| change(quote!((*#whole)))),
            _ => self.update(whole, change),
        }
    }
}

/// Statements for before and after a `let`, which give its name to what it computes.
pub fn labels(local: &Local) -> Option<[Stmt; 2]> {
    let (Pat::Ident(binding), Some(init)) = (&local.pat, &local.init) else { return None };
    let (name, span) = (binding.ident.to_string(), hidden(binding.span()));
    let support = support(span);
    matches!(*init.expr, Expr::Binary(_) | Expr::Call(_) | Expr::MethodCall(_)).then(|| {
        [
            parse_quote_spanned!(span=> let start = #support::position();),
            parse_quote_spanned!(span=> #support::label(#name, start);),
        ]
    })
}
