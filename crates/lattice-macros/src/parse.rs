//! What the macros read: a loop, and the patterns and places in it.

use syn::parse::{Parse, ParseStream};
use syn::{
    Error, Expr, ExprField, ExprGroup, ExprIndex, ExprParen, ExprUnary, Ident, Pat, PatIdent,
    Result, Token, UnOp,
};

/// `lattice, |x| body`.
pub struct SiteLoop {
    pub lattice: Expr,
    pub site: Pat,
    pub body: Expr,
}

impl Parse for SiteLoop {
    fn parse(input: ParseStream) -> Result<Self> {
        const FORM: &str = "expected a lattice and a closure of one site, as in `lattice, |x| …`";
        let lattice = input.parse()?;
        input.parse::<Token![,]>().map_err(|_| Error::new_spanned(&lattice, FORM))?;
        let closure = match input.parse()? {
            Expr::Closure(closure) if closure.inputs.len() == 1 => closure,
            other => return Err(Error::new_spanned(other, FORM)),
        };
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { lattice, site: closure.inputs[0].clone(), body: *closure.body })
    }
}

/// The variables that a pattern declares.
pub fn bindings(pattern: &mut Pat) -> Vec<&mut PatIdent> {
    match pattern {
        Pat::Ident(variant) if variant.ident == "None" => Vec::new(),
        Pat::Ident(binding) => vec![binding],
        Pat::Paren(it) => bindings(&mut it.pat),
        Pat::Reference(it) => bindings(&mut it.pat),
        Pat::Type(it) => bindings(&mut it.pat),
        Pat::Or(it) => it.cases.iter_mut().flat_map(bindings).collect(),
        Pat::Slice(it) => it.elems.iter_mut().flat_map(bindings).collect(),
        Pat::Tuple(it) => it.elems.iter_mut().flat_map(bindings).collect(),
        Pat::TupleStruct(it) => it.elems.iter_mut().flat_map(bindings).collect(),
        Pat::Struct(it) => it.fields.iter_mut().flat_map(|it| bindings(&mut it.pat)).collect(),
        _ => Vec::new(),
    }
}

/// The variable that an expression is.
pub fn variable(expr: &Expr) -> Option<&Ident> {
    match expr {
        Expr::Path(path) => path.path.get_ident(),
        Expr::Group(it) => variable(&it.expr),
        Expr::Paren(it) => variable(&it.expr),
        _ => None,
    }
}

/// Without its parentheses, which rustc would call needless where the macro puts it.
pub fn bare(expr: &Expr) -> &Expr {
    match expr {
        Expr::Paren(it) => bare(&it.expr),
        _ => expr,
    }
}

/// The place that `place` is a part of.
pub fn parent(place: &Expr) -> Option<&Expr> {
    match place {
        Expr::Index(it) => Some(&it.expr),
        Expr::Field(it) => Some(&it.base),
        Expr::Group(it) => Some(&it.expr),
        Expr::Paren(it) => Some(&it.expr),
        Expr::Unary(it) if matches!(it.op, UnOp::Deref(_)) => Some(&it.expr),
        _ => None,
    }
}

/// `place` and each place that holds it, ending with the outermost.
pub fn ancestors(place: &Expr) -> impl Iterator<Item = &Expr> {
    std::iter::successors(Some(place), |place| parent(place))
}

/// The last of the [`ancestors`].
pub fn root(place: &mut Expr) -> &mut Expr {
    if parent(place).is_none() {
        return place;
    }
    match place {
        Expr::Index(ExprIndex { expr, .. })
        | Expr::Field(ExprField { base: expr, .. })
        | Expr::Group(ExprGroup { expr, .. })
        | Expr::Paren(ExprParen { expr, .. })
        | Expr::Unary(ExprUnary { expr, .. }) => root(expr),
        _ => place,
    }
}

/// The variable from which a path such as `x + mu - nu` starts.
pub fn start_of_path(path: &Expr) -> Option<&Ident> {
    match path {
        Expr::Binary(step) => start_of_path(&step.left),
        Expr::Paren(it) => start_of_path(&it.expr),
        _ => variable(path),
    }
}
