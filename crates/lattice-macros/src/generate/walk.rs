//! The walk over statements and expressions, which follows their scopes.

use proc_macro2::{TokenStream, TokenTree};
use syn::{Block, Expr, Lit, Macro, Stmt};

use super::Rewriter;
use super::assignment::labels;
use super::carried::Use;

impl Rewriter {
    pub fn block(&mut self, block: &mut Block) {
        self.scope(|this| {
            for mut statement in std::mem::take(&mut block.stmts) {
                let mut after = Vec::new();
                match &mut statement {
                    Stmt::Local(local) => {
                        let labels = labels(local);
                        after = this.declaration(local);
                        if let Some([start, end]) = labels {
                            block.stmts.push(start);
                            after.insert(0, end);
                        }
                    }
                    Stmt::Expr(expr, _) => this.expr(expr),
                    Stmt::Macro(it) => this.invocation(&it.mac),
                    Stmt::Item(_) => {}
                }
                block.stmts.push(statement);
                block.stmts.append(&mut after);
            }
        });
    }

    pub fn expr(&mut self, expr: &mut Expr) {
        let replacement = match expr {
            Expr::Assign(it) => self.assignment(&mut it.left, None, &mut it.right),
            Expr::Binary(it) => self.binary(it),
            Expr::Cast(it) => self.cast(it),
            Expr::Index(it) => self.index(it),
            Expr::If(it) => self.branch(it),
            Expr::ForLoop(it) => self.for_loop(it),
            _ => return self.parts(expr),
        };
        if let Some(replacement) = replacement {
            *expr = Expr::Verbatim(replacement);
        }
    }

    fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    /// Rewrites what is inside an expression that itself stays as it is.
    fn parts(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Array(it) => self.exprs(&mut it.elems),
            Expr::Block(it) => self.block(&mut it.block),
            Expr::Call(it) => self.exprs([&mut *it.func].into_iter().chain(&mut it.args)),
            Expr::Field(it) => self.expr(&mut it.base),
            Expr::Group(it) => self.expr(&mut it.expr),
            Expr::MethodCall(it) => self.exprs([&mut *it.receiver].into_iter().chain(&mut it.args)),
            Expr::Path(_) => self.note_place(expr, Use::Named),
            Expr::Paren(it) => self.expr(&mut it.expr),
            Expr::Range(it) => {
                self.exprs(it.start.iter_mut().chain(&mut it.end).map(|it| &mut **it))
            }
            Expr::Repeat(it) => self.expr(&mut it.expr),
            Expr::Struct(it) => self
                .exprs(it.fields.iter_mut().map(|it| &mut it.expr).chain(it.rest.as_deref_mut())),
            Expr::Tuple(it) => self.exprs(&mut it.elems),
            Expr::Unary(it) => self.expr(&mut it.expr),
            Expr::Unsafe(it) => self.block(&mut it.block),
            Expr::Lit(it) => self.literals.extend(match &it.lit {
                Lit::Float(number) => number.base10_parse().ok().filter(|it: &f64| it.is_finite()),
                Lit::Int(number) => number.base10_parse::<i32>().ok().map(f64::from),
                _ => None,
            }),
            Expr::Reference(it) => {
                if it.mutability.is_some() {
                    self.note_place(&it.expr, Use::Changed);
                }
                self.expr(&mut it.expr);
            }
            Expr::Let(it) => {
                self.expr(&mut it.expr);
                self.declare(&mut it.pat);
            }
            Expr::Match(it) => {
                self.expr(&mut it.expr);
                for arm in &mut it.arms {
                    self.scope(|this| {
                        this.declare(&mut arm.pat);
                        this.exprs(arm.guard.as_mut().map(|(_, guard)| &mut **guard));
                        this.expr(&mut arm.body);
                    });
                }
            }
            Expr::Closure(it) => self.scope(|this| {
                let exits = this.exits;
                it.inputs.iter_mut().for_each(|input| this.declare(input));
                this.expr(&mut it.body);
                this.exits = exits;
            }),
            Expr::Macro(it) => self.invocation(&it.mac),
            Expr::Loop(it) => self.loop_body(&mut it.body),
            Expr::While(it) => self.scope(|this| {
                this.host_condition(&mut it.cond);
                this.loop_body(&mut it.body);
            }),
            Expr::Break(syn::ExprBreak { label, .. })
            | Expr::Continue(syn::ExprContinue { label, .. }) => {
                // A label may name any loop further out.
                *if label.is_some() { &mut self.exits } else { &mut self.jumps } += 1;
                if let Expr::Break(it) = expr {
                    self.exprs(it.expr.as_deref_mut());
                }
            }
            Expr::Return(it) => {
                self.exits += 1;
                self.exprs(it.expr.as_deref_mut());
            }
            Expr::Try(it) => {
                self.exits += 1;
                self.expr(&mut it.expr);
            }
            _ => {}
        }
    }

    /// What is inside another macro stays as it is.
    fn invocation(&mut self, invocation: &Macro) {
        let diverging = ["panic", "unreachable", "todo", "unimplemented"];
        self.exits += usize::from(diverging.iter().any(|name| invocation.path.is_ident(name)));
        self.note_names(invocation.tokens.clone());
    }

    fn note_names(&mut self, tokens: TokenStream) {
        for token in tokens {
            match token {
                TokenTree::Ident(name) => self.note(&name, Use::Named),
                TokenTree::Group(group) => self.note_names(group.stream()),
                _ => {}
            }
        }
    }

    fn loop_body(&mut self, body: &mut Block) {
        let jumps = self.jumps;
        self.block(body);
        self.jumps = jumps;
    }
}
