//! Derivatives of plain functions.

use kerngrad_diff::callable::{Callable, Kind};
use kerngrad_diff::rounding::Operation;
use kerngrad_ir::{Diagnostic, Function, Module, SourceName};

use crate::error::quoted;
use crate::request::checked_width;
use crate::{
    Bundle, Error, ErrorRequest, Key, Mode, NumericalRequest, Parameter, Request, Result, Target,
};

impl Bundle {
    /// Whether this names one plain function. In C++, a template or an inline function that nothing
    /// calls must be [registered](crate::Source::register) first.
    pub fn has_function(&self, name: &str) -> bool {
        find(&self.0.reading.module, name).is_ok()
    }

    /// Source for a derivative of the plain function `name`, to be called from one's own kernel.
    ///
    /// The request may set only its mode, width, order, `wrt` and `of`, in which `return` names the
    /// returned value. By default `wrt` is every float that the function reads, and `of` every one
    /// that it gives.
    ///
    /// ```
    /// use kerngrad::{Mode, Request, Source, Target};
    ///
    /// let bundle = Source::opencl("float cube(float x) { return x * x * x; }").build()?;
    /// let text = bundle.emit_function("cube", &Request::new(Mode::Reverse), Target::OpenCl)?;
    /// assert!(text.contains("void cube_pullback(float x, float d_result, float* d_x)"));
    /// # Ok::<(), kerngrad::Error>(())
    /// ```
    pub fn emit_function(&self, name: &str, request: &Request, target: Target) -> Result<String> {
        self.emit_callable(name, kind(request)?, request, target)
    }

    /// Source for a function that bounds the rounding error of each output of the function `name`.
    ///
    /// The request may set only its outputs, its inexact inputs and its model.
    pub fn emit_function_error(
        &self,
        name: &str,
        request: &ErrorRequest,
        target: Target,
    ) -> Result<String> {
        let model = |operation: &Operation| request.roundoff(operation, self.files());
        self.emit_callable(name, Kind::Error(&model), &request.request, target)
    }

    /// Source for a function that takes the Jacobian of the function `name` by central differences,
    /// and estimates their errors. It is never widened.
    pub fn emit_function_differences(
        &self,
        name: &str,
        request: &NumericalRequest,
        target: Target,
    ) -> Result<String> {
        self.emit_callable(name, Kind::Differences, &request.request, target)
    }

    fn emit_callable(
        &self,
        name: &str,
        kind: Kind,
        request: &Request,
        target: Target,
    ) -> Result<String> {
        let refusal = |diagnostic| self.files().refusal(diagnostic);
        check_options(request, target)?;
        let symbol = &find(&self.0.reading.module, name)?.name;
        let module = kerngrad_diff::apply_rules(&self.0.reading.module);
        let source = module.function(symbol).expect("rules remove no function");
        let callable = Callable::new(&module, source).map_err(refusal)?;

        let signature = Parameter::all_of(&callable.function);
        let choose =
            |keys: &Option<Vec<Key>>, list: &str, default: Vec<usize>, may_be: Eligible| {
                let chosen = match keys {
                    Some(keys) => positions(&signature, keys, list, |at| may_be(&callable, at))?,
                    None => default,
                };
                let message = format!("`{name}` has no float to put in `{list}`");
                Some(chosen)
                    .filter(|it| !it.is_empty())
                    .ok_or_else(|| refusal(Diagnostic::new(source.location, message)))
            };
        let wrt = match (kind, &request.wrt) {
            (Kind::Error(_), None) => Vec::new(),
            (_, keys) => choose(keys, "wrt", callable.default_wrt(), Callable::may_be_input)?,
        };
        let of = choose(&request.of, "of", callable.default_of(), Callable::may_be_output)?;
        let derivative = callable.derivative(kind, &wrt, &of).map_err(refusal)?;
        target.text(|| target.emit(&[derivative]).map_err(refusal))
    }
}

type Eligible = fn(&Callable, usize) -> bool;

fn kind(request: &Request) -> Result<Kind<'static>> {
    request.check_order()?;
    let (asked, order) =
        (request.width.map(checked_width).transpose()?, request.order.unwrap_or(1));
    let width = asked.unwrap_or(1);
    Ok(match (request.mode, asked) {
        (Mode::Forward, None) if order == 1 => Kind::Pushforward,
        (Mode::Forward, _) => Kind::Tangents { order, width },
        (Mode::Reverse, None) => Kind::Pullback,
        (Mode::Reverse, _) => Kind::Cotangents { width },
        (Mode::Hvp, _) => Kind::HessianProducts { width },
        (Mode::Jacobian, None) => Kind::Jacobian,
        (Mode::Hessian, None) => Kind::Hessian,
        (Mode::HessianDiagonal, None) => Kind::HessianDiagonal,
        (Mode::Split, _) => {
            return Err(Error::usage("a function has no derivative in this mode")
                .with_help("split mode needs scratch memory: differentiate the kernel"));
        }
        (_, Some(_)) => return Err(Error::usage("a function's matrix takes no width")),
    })
}

fn check_options(request: &Request, target: Target) -> Result<()> {
    if !matches!(target, Target::OpenCl | Target::Cuda | Target::Ir) {
        return Err(Error::usage("a function is written only as OpenCL C, CUDA C++ or IR"));
    }
    let mut plain = Request::new(request.mode);
    (plain.wrt, plain.of) = (request.wrt.clone(), request.of.clone());
    (plain.width, plain.order) = (request.width, request.order);
    if *request != plain {
        return Err(Error::usage(
            "a function's derivative takes only a mode, a width, an order, `wrt` and `of`",
        ));
    }
    Ok(())
}

/// The function with this symbol or full name, or else the only one whose name ends so.
fn find<'m>(module: &'m Module, name: &str) -> Result<&'m Function> {
    let plain = || module.functions.iter().filter(|f| !f.is_kernel);
    let is_exact = |f: &&Function| f.name == name || f.source_name() == name;
    let is_like = |f: &&Function| {
        let parsed = SourceName::parse(f.source_name());
        parsed.path == name || parsed.last() == name
    };
    let mut found: Vec<&Function> = plain().filter(is_exact).collect();
    if found.is_empty() {
        found.extend(plain().filter(is_like));
    }
    match found[..] {
        [only] => Ok(only),
        [] if module.function(name).is_some() => Err(Error::usage(format!("`{name}` is a kernel"))
            .with_help("ask for its derivative as a kernel's")),
        [] => Err(Error::usage(format!("the source defines no function `{name}`"))),
        _ => {
            let symbols = quoted(found.iter().map(|f| f.name.as_str()));
            Err(Error::usage(format!("several functions are named `{name}`")).with_help(format!(
                "wrap one in a function of its own, or give its symbol: {symbols}"
            )))
        }
    }
}

fn positions(
    signature: &[Parameter],
    keys: &[Key],
    list: &str,
    is_eligible: impl Fn(usize) -> bool,
) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for key in keys {
        let Parameter { name, position, .. } = key.find(signature)?;
        if !is_eligible(*position) || positions.contains(position) {
            return Err(Error::usage(format!("`{name}` cannot be in `{list}`")).with_help(
                "`wrt` takes parameters that hold floats, and `of` pointers to floats and \
                 `return`, each once",
            ));
        }
        positions.push(*position);
    }
    Ok(positions)
}
