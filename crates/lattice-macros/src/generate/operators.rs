//! The operators that Rust does not let a type overload, and the reading of fields.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, ExprCast, ExprIndex, Ident};

use super::{Rewriter, hidden, support};
use crate::parse::{ancestors, bare, start_of_path, variable};

impl Rewriter {
    pub fn binary(&mut self, binary: &mut ExprBinary) -> Option<TokenStream> {
        use BinOp::*;
        let ExprBinary { left, op, right, .. } = binary;
        let comparison = match op {
            And(_) | Or(_) => return Some(self.short_circuit(left, *op, right)),
            AddAssign(_) | SubAssign(_) | MulAssign(_) | DivAssign(_) | RemAssign(_)
            | BitAndAssign(_) | BitOrAssign(_) | BitXorAssign(_) | ShlAssign(_) | ShrAssign(_) => {
                return self.assignment(left, Some(*op), right);
            }
            Eq(_) => Some("equal"),
            Ne(_) => Some("unequal"),
            Lt(_) => Some("less"),
            Le(_) => Some("less_or_equal"),
            Gt(_) => Some("greater"),
            Ge(_) => Some("greater_or_equal"),
            _ => None,
        };
        let captured = [&**left, &**right].map(|operand| self.captured(operand));
        let is_path = self.is_site(start_of_path(left));
        self.expr(left);
        self.expr(right);
        let span = hidden(op.span());
        let support = support(span);
        if let Some(comparison) = comparison.map(|name| Ident::new(name, span)) {
            return Some(quote_spanned!(span=> #support::#comparison(&(#left), &(#right))));
        }
        // The operator runs just after its right operand, and makes an argument of the value.
        let name = captured.into_iter().flatten().next().filter(|_| !is_path)?;
        let right = bare(right);
        Some(quote_spanned!(span=> #support::unnaming(#left #op #support::naming(#name, #right))))
    }

    /// The name of a variable from outside the body.
    fn captured(&self, expr: &Expr) -> Option<String> {
        variable(expr).filter(|name| self.position(name).is_none()).map(Ident::to_string)
    }

    pub fn cast(&mut self, ExprCast { expr, ty, .. }: &mut ExprCast) -> Option<TokenStream> {
        self.expr(expr);
        let span = hidden(ty.span());
        let support = support(span);
        ["f32", "f64", "i32", "i64"]
            .contains(&&*ty.to_token_stream().to_string())
            .then(|| quote_spanned!(span=> #support::cast::<#ty, _, _>(&(#expr))))
    }

    /// Tells the trace what a field is called.
    pub fn index(&mut self, read: &mut ExprIndex) -> Option<TokenStream> {
        let at_site = self.is_site(start_of_path(&read.index));
        if at_site && variable(&read.index).is_none() && self.is_one_field(&read.expr) {
            self.shifted.push((spelling(&read.expr), read.clone().into()));
        }
        let name = field_name(&read.expr).filter(|_| at_site);
        self.expr(&mut read.expr);
        self.expr(&mut read.index);
        let (name, index) = (name?, &read.index);
        let span = hidden(index.span());
        let support = support(span);
        *read.index = Expr::Verbatim(quote_spanned!(span=> #support::naming(#name, #index)));
        None
    }

    /// Whether a place means the same throughout the loop.
    pub fn is_one_field(&self, place: &Expr) -> bool {
        let is_captured = |expr| self.captured(expr).is_some();
        ancestors(place).last().is_some_and(is_captured)
            && ancestors(place).all(|part| match part {
                Expr::Index(it) => matches!(*it.index, Expr::Lit(_)) || is_captured(&it.index),
                _ => true,
            })
    }

    /// The races that the spelling shows. The trace finds the others.
    pub fn refuse_races(&mut self) {
        for (field, read) in std::mem::take(&mut self.shifted) {
            if self.written.contains(&field) {
                let message = format!(
                    "this loop writes `{field}`, so it cannot read it at another site\n\
                     help: write to another field, or read from a clone"
                );
                self.refuse(read, &message);
            }
        }
    }
}

pub fn spelling(place: &Expr) -> String {
    place.to_token_stream().to_string().replace(' ', "")
}

/// The last name in a place: `links` for `self.links[mu]`.
pub fn field_name(place: &Expr) -> Option<String> {
    ancestors(place).find_map(|part| match part {
        Expr::Field(it) => Some(it.member.to_token_stream().to_string()),
        _ => variable(part).map(Ident::to_string),
    })
}
