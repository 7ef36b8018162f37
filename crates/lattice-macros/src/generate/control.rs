//! `if`, `&&`, `||` and `for`.
//!
//! The macro cannot tell a condition that the host knows from one that differs between sites. So
//! the code serves both, and the condition's type decides whether one arm runs or both are traced.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprForLoop, ExprIf, RangeLimits};

use super::carried::Carried;
use super::{Rewriter, hidden, support};
use crate::parse::bare;

impl Rewriter {
    pub fn branch(&mut self, branch: &mut ExprIf) -> Option<TokenStream> {
        let ExprIf { cond, then_branch, else_branch, .. } = branch;
        let (span, binds) = (hidden(cond.span()), binds(cond));
        let exits = self.jumps + self.exits;
        let carried = self.scope(|this| {
            if binds {
                this.host_condition(cond)
            } else {
                this.expr(cond)
            }
            this.carrying(span, |this| {
                this.block(then_branch);
                else_branch.iter_mut().for_each(|(_, otherwise)| this.expr(otherwise));
            })
        });
        if binds {
            return None;
        }
        if self.jumps + self.exits > exits {
            **cond = on_host(cond);
            return None;
        }
        let otherwise = else_branch.as_ref().map_or(quote!(()), |(_, arm)| quote!(#arm));
        Some(either(span, cond, [quote!(#then_branch), otherwise], carried))
    }

    pub fn short_circuit(&mut self, left: &mut Expr, op: BinOp, right: &mut Expr) -> TokenStream {
        self.expr(left);
        let span = hidden(op.span());
        let carried = self.carrying(span, |this| this.expr(right));
        let right = bare(right);
        let arms = match op {
            BinOp::And(_) => [quote!(#right), quote!(false)],
            _ => [quote!(true), quote!(#right)],
        };
        let code = either(span, left, arms, carried);
        quote_spanned!(span=> (#code))
    }

    /// A condition, perhaps a chain of `let`s, that must be the same at all sites.
    pub fn host_condition(&mut self, condition: &mut Expr) {
        match condition {
            Expr::Binary(chain) if matches!(chain.op, BinOp::And(_)) => {
                self.host_condition(&mut chain.left);
                self.host_condition(&mut chain.right);
            }
            Expr::Let(_) => self.expr(condition),
            _ => {
                self.expr(condition);
                *condition = on_host(condition);
            }
        }
    }

    pub fn for_loop(&mut self, the_loop: &mut ExprForLoop) -> Option<TokenStream> {
        let ExprForLoop { label, pat, expr, body, .. } = the_loop;
        let span = hidden(expr.span());
        self.expr(expr);
        let (jumps, exits) = (self.jumps, self.exits);
        let Carried { declare, save, restore, release } = self.carrying(span, |this| {
            this.scope(|this| {
                this.declare(pat);
                this.block(body);
            });
        });
        let is_for_host = std::mem::replace(&mut self.jumps, jumps) > jumps || self.exits > exits;
        let Expr::Range(syn::ExprRange { start: Some(start), limits, end: Some(end), .. }) =
            &**expr
        else {
            return None;
        };
        let (start, end) = (bare(start), bare(end));
        let (support, inclusive) = (support(span), matches!(limits, RangeLimits::Closed(_)));
        if is_for_host {
            let trips = quote_spanned!(span=> #support::trips_on_host(#start, #end, #inclusive));
            **expr = Expr::Verbatim(trips);
            return None;
        }
        Some(quote_spanned! {span=> {
            let (trips, control) = #support::trips(#start, #end, #inclusive);
            #declare
            #label for #pat in trips {
                #restore
                let () = #body;
                #save
                control.end_of_trip();
            }
            #release
            #restore
        }})
    }
}

fn either(span: Span, condition: &Expr, arms: [TokenStream; 2], carried: Carried) -> TokenStream {
    let (support, [then, otherwise]) = (support(span), arms);
    let Carried { declare, save, restore, release } = carried;
    quote_spanned! {span=> {
        let mut control = #support::branch(&(#condition));
        #declare
        let first = if control.enter(true) {
            let value = #then;
            #save
            ::core::option::Option::Some(control.leave(value))
        } else {
            ::core::option::Option::None
        };
        let second = if control.enter(false) {
            #restore
            let value = #otherwise;
            #save
            ::core::option::Option::Some(control.leave(value))
        } else {
            ::core::option::Option::None
        };
        let value = control.join(first, second);
        #release
        #restore
        value
    }}
}

fn on_host(condition: &Expr) -> Expr {
    let span = hidden(condition.span());
    let support = support(span);
    Expr::Verbatim(quote_spanned!(span=> #support::on_host(&(#condition))))
}

fn binds(condition: &Expr) -> bool {
    match condition {
        Expr::Binary(chain) => binds(&chain.left) || binds(&chain.right),
        other => matches!(other, Expr::Let(_)),
    }
}
