//! Rewrites a body so that it traces itself. What it calls is in `kerngrad_lattice::expansion`.

mod assignment;
mod carried;
mod control;
mod operators;
mod walk;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, Ident, ItemFn, Pat, parse_quote};

use self::carried::Use;
use crate::parse::{SiteLoop, bindings};

/// A call of `each` or `sum`.
pub fn site_loop(entry: &str, SiteLoop { lattice, mut site, mut body }: SiteLoop) -> TokenStream {
    let mut rewriter = Rewriter::default();
    rewriter.declare(&mut site);
    rewriter.sites.extend(0..rewriter.locals.len());
    let span = body.span();
    rewriter.expr(&mut body);
    rewriter.refuse_races();
    if entry == "sum" {
        let support = support(span);
        body = Expr::Verbatim(quote_spanned!(span=> #support::term(#body)));
    }
    let (support, entry) = (support(Span::call_site()), Ident::new(entry, Span::call_site()));
    // It is cloned, since it may be borrowed from a field that the body writes.
    let lattice = quote_spanned!(hidden(lattice.span())=> &#support::owned(&(#lattice)));
    let literals = rewriter.literals();
    let closure = quote_spanned!(hidden(site.span())=> |#site| { #literals #body });
    rewriter.unless_faulty(quote!(#support::#entry(#lattice, #closure)))
}

/// A function that loops call.
pub fn helper(mut function: ItemFn) -> TokenStream {
    let mut rewriter = Rewriter::default();
    for input in &mut function.sig.inputs {
        match input {
            FnArg::Typed(typed) => {
                if typed.ty.to_token_stream().to_string().ends_with("Site") {
                    rewriter.sites.push(rewriter.locals.len());
                }
                rewriter.declare(&mut typed.pat);
            }
            FnArg::Receiver(it) => rewriter.locals.push(Local {
                name: it.self_token.into(),
                is_variable: it.reference.is_none() && it.mutability.is_some(),
                has_value: true,
            }),
        }
    }
    rewriter.block(&mut function.block);
    let literals = rewriter.literals();
    function.block.stmts.insert(0, parse_quote!(#literals));
    let errors = rewriter.errors.iter().map(Error::to_compile_error);
    function.block.stmts.splice(0..0, errors.map(|error| parse_quote!(#error;)));
    function.into_token_stream()
}

#[derive(Default)]
struct Rewriter {
    /// The variables in scope that the body has declared, oldest first.
    locals: Vec<Local>,
    /// The positions among them of the parameters that are sites.
    sites: Vec<usize>,
    /// The position of each that has been used, and how.
    uses: Vec<(usize, Use)>,
    /// How many `break`s and `continue`s have yet to meet their loop.
    jumps: usize,
    /// How many other things there are, such as `return`, that only a plain `if` can hold.
    exits: usize,
    /// The fields that are written, and those that are read at another site, as they are spelled.
    written: Vec<String>,
    shifted: Vec<(String, Expr)>,
    literals: Vec<f64>,
    errors: Vec<Error>,
}

struct Local {
    name: Ident,
    /// Whether it is declared `mut` and has a value from the start.
    is_variable: bool,
    has_value: bool,
}

impl Local {
    /// One that is declared without a value.
    fn deferred(name: Ident) -> Self {
        Self { name, is_variable: false, has_value: false }
    }

    /// What changes when it is said to: itself, or else what it refers to.
    fn place(&self) -> TokenStream {
        let name = &self.name;
        if self.is_variable { quote!(#name) } else { quote!(*#name) }
    }
}

impl Rewriter {
    fn declare(&mut self, pattern: &mut Pat) {
        self.locals.extend(bindings(pattern).into_iter().map(|binding| Local {
            name: binding.ident.clone(),
            is_variable: binding.mutability.is_some() && binding.by_ref.is_none(),
            has_value: true,
        }));
    }

    fn position(&self, name: &Ident) -> Option<usize> {
        self.locals.iter().rposition(|local| local.name == *name)
    }

    fn is_site(&self, name: Option<&Ident>) -> bool {
        name.and_then(|name| self.position(name)).is_some_and(|it| self.sites.contains(&it))
    }

    /// Forgets, afterwards, the variables that `inside` declares.
    fn scope<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.locals.len();
        let result = inside(self);
        self.locals.truncate(outer);
        self.uses.retain(|&(position, _)| position < outer);
        result
    }

    fn refuse(&mut self, tokens: impl ToTokens, message: &str) {
        self.errors.push(Error::new_spanned(tokens, message));
    }

    fn literals(&self) -> TokenStream {
        let (support, literals) = (support(Span::call_site()), &self.literals);
        quote!(#support::literals(&[#(#literals),*]);)
    }

    fn unless_faulty(&self, code: TokenStream) -> TokenStream {
        let errors = self.errors.iter().map(Error::to_compile_error);
        if self.errors.is_empty() { code } else { quote!({ #(#errors)* }) }
    }
}

fn support(span: Span) -> TokenStream {
    quote_spanned!(span=> ::kerngrad_lattice::expansion)
}

/// Where errors point as at `span`, while lints and names know the code for the macro's own.
fn hidden(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}
