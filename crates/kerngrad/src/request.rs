//! Which derivative is wanted.

use std::collections::BTreeSet;

use kerngrad_diff as diff;
use kerngrad_diff::matrix::{Form, MAX_WIDTH};

use crate::error::quoted;
use crate::matrix::Items;
use crate::{Error, Kernel, Key, Parameter, ParameterKind, Result};

/// More work-items than any device has in a group.
const LARGEST_GROUP: usize = 1 << 16;

/// A way to differentiate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// From tangents of the `wrt` arguments to tangents of the `of` buffers.
    Forward,
    /// From cotangents of the `of` buffers to cotangents of the `wrt` arguments.
    Reverse,
    /// Reverse mode in two parts: the primal, [recorded](crate::Derivative::record), and later the
    /// reverse sweep.
    Split,
    /// The [matrix](crate::Matrix) of the `of` buffers by the `wrt` arguments, whole or
    /// [per item](Request::per_item), from forward or reverse mode as is cheaper.
    Jacobian,
    /// From cotangents of the `of` buffers and [tangents](crate::Arguments::tangent) of the `wrt`
    /// arguments to the Hessian of ⟨cotangents, `of`⟩ times those tangents.
    Hvp,
    /// From cotangents of the `of` buffers to that Hessian as a [matrix](crate::Matrix) of the `wrt`
    /// arguments by themselves, whole or [per item](Request::per_item).
    Hessian,
    /// Its diagonal alone, which takes as long but little memory.
    HessianDiagonal,
}

/// What to ask of [`Kernel::derivative`].
///
/// A launch is taken as a function from the initial contents of the `wrt` arguments to the final
/// contents of the `of` buffers.
///
/// ```
/// use kerngrad::{Mode, Request};
///
/// let request = Request::new(Mode::Reverse).wrt(["x", "scale"]).of(["y"]).keep_primal(true);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub(crate) mode: Mode,
    pub(crate) wrt: Option<Vec<Key>>,
    pub(crate) of: Option<Vec<Key>>,
    pub(crate) width: Option<usize>,
    pub(crate) items: Option<Items>,
    pub(crate) order: Option<u32>,
    pub(crate) mixed: bool,
    pub(crate) gradient: bool,
    pub(crate) accumulate: bool,
    pub(crate) keep_primal: bool,
    pub(crate) deterministic: bool,
    pub(crate) memory_budget: Option<u64>,
    group_size: Option<Vec<usize>>,
    pub(crate) disabled: BTreeSet<String>,
    pub(crate) autotune: bool,
    pub(crate) is_foreign: bool,
    is_for_cpu: bool,
}

impl Request {
    /// The derivative of every floating-point buffer that the kernel writes, with respect to every
    /// one that it reads.
    pub fn new(mode: Mode) -> Self {
        Self {
            mode,
            wrt: None,
            of: None,
            width: None,
            items: None,
            order: None,
            mixed: false,
            gradient: false,
            accumulate: false,
            keep_primal: false,
            deterministic: false,
            memory_budget: None,
            group_size: None,
            disabled: BTreeSet::new(),
            autotune: false,
            is_foreign: false,
            is_for_cpu: false,
        }
    }

    /// Suits the code to the `cpu` device, as a launch there does. Use it before emitting
    /// [`Target::C`](crate::Target::C).
    #[must_use]
    pub fn for_cpu(self, is_for_cpu: bool) -> Self {
        Self { is_for_cpu, ..self }
    }

    /// Names the inputs: buffers and by-value arguments that hold floats.
    #[must_use]
    pub fn wrt(self, inputs: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        Self { wrt: Some(inputs.into_iter().map(Into::into).collect()), ..self }
    }

    /// Names the outputs: buffers that hold floats.
    #[must_use]
    pub fn of(self, outputs: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        Self { of: Some(outputs.into_iter().map(Into::into).collect()), ..self }
    }

    /// Asks for vector mode: one launch takes `width` seeds and gives as many results, doing the
    /// primal's work once. Each seed and result is then a buffer that holds so many, one after
    /// another, even if its argument is passed by value.
    ///
    /// For a matrix, it is the number of rows or columns that each launch gives.
    #[must_use]
    pub fn width(self, width: usize) -> Self {
        Self { width: Some(width), ..self }
    }

    /// Asks for a [Jacobian](Mode::Jacobian) as one block for each of these items, in a number of
    /// launches that does not depend on theirs. A launch in which an item's outputs depend on
    /// another's inputs is refused.
    #[must_use]
    pub fn per_item(self, items: Items) -> Self {
        Self { items: Some(items), ..self }
    }

    /// Adds to the results, where they are otherwise overwritten.
    #[must_use]
    pub fn accumulate(self, accumulate: bool) -> Self {
        Self { accumulate, ..self }
    }

    /// Leaves the kernel's buffers as the primal would, where they are otherwise left unchanged.
    /// Split mode always does.
    #[must_use]
    pub fn keep_primal(self, keep_primal: bool) -> Self {
        Self { keep_primal, ..self }
    }

    /// Gives results that have the same bits on every run with the same device, range and
    /// arguments, or a refusal. Sums that would be atomic then take an extra pass and scratch memory.
    #[must_use]
    pub fn deterministic(self, deterministic: bool) -> Self {
        Self { deterministic, ..self }
    }

    /// Limits the scratch memory spent on tapes, which is otherwise a share of the device's.
    #[must_use]
    pub fn memory_budget(self, bytes: u64) -> Self {
        Self { memory_budget: Some(bytes), ..self }
    }

    /// Makes the [source](crate::Derivative::emit) and plan faster by fitting them to work-groups of
    /// this size, which the plan then requires. Launches through this library need no such hint.
    #[must_use]
    pub fn group_size(self, local: impl AsRef<[usize]>) -> Self {
        Self { group_size: Some(local.as_ref().to_vec()), ..self }
    }

    /// Switches off one of the [optional passes](Self::optional_passes).
    #[must_use]
    pub fn disable(mut self, pass: &str) -> Self {
        self.disabled.insert(pass.into());
        self
    }

    /// Makes the first launch of each shape time the variants that the optional passes give, and
    /// keep the fastest, for later processes too. The trials write to copies of the caller's buffers.
    /// [`tunings`](crate::Derivative::tunings) tells what was chosen.
    #[must_use]
    pub fn autotune(self, autotune: bool) -> Self {
        Self { autotune, ..self }
    }

    /// The passes that change only the speed of a derivative. The set differs between versions.
    pub fn optional_passes() -> impl Iterator<Item = &'static str> {
        diff::optional_passes().into_iter()
    }

    pub(crate) fn check_passes(&self) -> Result<()> {
        let is_unknown = |pass: &&String| !Self::optional_passes().any(|known| known == *pass);
        if let Some(pass) = self.disabled.iter().find(is_unknown) {
            let help = format!("the optional passes: {}", quoted(Self::optional_passes()));
            return Err(Error::usage(format!("there is no pass `{pass}`")).with_help(help));
        }
        Ok(())
    }

    pub(crate) fn resolve(&self, kernel: &Kernel) -> Result<diff::Request> {
        self.check_passes()?;
        if self.deterministic && self.autotune {
            let error = Error::usage("a deterministic derivative cannot be autotuned");
            return Err(error.with_help("passes change the last bits, so switch them by name"));
        }
        self.check_order()?;
        let wrt = match &self.wrt {
            Some(keys) => positions(kernel.parameters(), keys, "wrt", can_be_input)?,
            None => defaults(kernel, diff::default_wrt(kernel.function()), "reads", "wrt")?,
        };
        let of = match &self.of {
            Some(keys) => positions(kernel.parameters(), keys, "of", Parameter::is_buffer)?,
            None => defaults(kernel, diff::default_of(kernel.function()), "writes", "of")?,
        };
        let mode = match self.mode {
            Mode::Forward => diff::Mode::Forward,
            Mode::Reverse => diff::Mode::Reverse,
            Mode::Split => diff::Mode::Split,
            Mode::Jacobian => diff::Mode::Jacobian,
            Mode::Hvp => diff::Mode::Hvp,
            Mode::Hessian => diff::Mode::Hessian,
            Mode::HessianDiagonal => diff::Mode::HessianDiagonal,
        };
        if self.accumulate && Form::of(mode).is_some() {
            return Err(Error::usage("a matrix is always overwritten, and cannot be added to"));
        }
        if self.items.is_some() && Form::of(mode).is_none() {
            return Err(Error::usage("only a Jacobian or a Hessian comes per item"));
        }
        let per_item = self.items.as_ref().map(|it| it.resolve(kernel, &wrt)).transpose()?;
        let mut request = diff::Request {
            mode,
            wrt,
            of,
            order: self.order.filter(|&order| order > 1),
            mixed: self.mixed,
            gradient: self.gradient,
            accumulate: self.accumulate,
            keep_primal: self.keep_primal || self.mode == Mode::Split,
            deterministic: self.deterministic,
            is_foreign: self.is_foreign,
            width: self.width.map(checked_width).transpose()?,
            matrix: diff::matrix::Options { per_item, direction: None },
            group_size: group_size(self.group_size.as_deref(), kernel)?,
            disabled: self.disabled.clone(),
            ..Default::default()
        };
        if self.is_for_cpu {
            crate::variants::fit_to_cpu(&mut request, true);
        }
        Ok(request)
    }
}

pub(crate) fn checked_width(width: usize) -> Result<u32> {
    u32::try_from(width).ok().filter(|width| (1..=MAX_WIDTH).contains(width)).ok_or_else(|| {
        Error::usage(format!("the width is {width}, and must be from 1 to {MAX_WIDTH}"))
            .with_help("more seeds take several launches")
    })
}

/// The size that was asked for or that the kernel requires, with three dimensions.
fn group_size(asked: Option<&[usize]>, kernel: &Kernel) -> Result<Option<[u32; 3]>> {
    let required = kernel.function().required_group_size;
    let Some(asked) = asked else { return Ok(required) };
    let items = asked.iter().fold(1, |items: usize, &extent| items.saturating_mul(extent));
    if !(1..=3).contains(&asked.len()) || !(1..=LARGEST_GROUP).contains(&items) {
        return Err(Error::usage(format!("{asked:?} is not the size of a work-group")));
    }
    let size = std::array::from_fn(|axis| asked.get(axis).map_or(1, |&extent| extent as u32));
    match required.filter(|&required| required != size) {
        Some(required) => Err(Error::usage(format!("the kernel requires groups of {required:?}"))),
        None => Ok(Some(size)),
    }
}

fn can_be_input(parameter: &Parameter) -> bool {
    !matches!(parameter.kind, ParameterKind::Local(_))
}

fn defaults(kernel: &Kernel, mut found: Vec<usize>, verb: &str, list: &str) -> Result<Vec<usize>> {
    let signature = kernel.parameters();
    found.retain(|&at| signature[at].is_buffer() && signature[at].layout().has_float());
    if found.is_empty() {
        let message = format!("`{}` {verb} no floating-point buffer", kernel.name());
        let help = format!("name in `{list}` the arguments to differentiate, if it has any");
        return Err(kernel.refusal_at_signature(message).with_help(help));
    }
    Ok(found)
}

pub(crate) fn positions(
    signature: &[Parameter],
    keys: &[Key],
    list: &str,
    is_eligible: fn(&Parameter) -> bool,
) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for key in keys {
        let parameter = key.find(signature)?;
        let fault = if positions.contains(&parameter.position) {
            "it is there already"
        } else if !parameter.layout().has_float() {
            "it holds no floating-point number"
        } else if !is_eligible(parameter) {
            "it is not a global buffer"
        } else {
            positions.push(parameter.position);
            continue;
        };
        return Err(Error::usage(format!("`{parameter}` cannot be in `{list}`: {fault}")));
    }
    if positions.is_empty() {
        return Err(Error::usage(format!("`{list}` names no argument")));
    }
    Ok(positions)
}
