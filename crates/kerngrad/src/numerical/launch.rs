//! The differences of a kernel's launch, in `double` where that is possible.

use kerngrad_diff::{self as diff, widen};
use kerngrad_runtime::Arg;

use super::{Differences, Entry, Numbers};
use crate::aliasing::Aliasing;
use crate::replica::Replica;
use crate::{Arguments, Error, ErrorKind, Kernel, Key, Layout, Mode, Queue, Range};
use crate::{Request, Result};

/// The share of an output's size by which its widened value may differ and still be the same.
const DRIFT: f64 = 0.01;

/// Widening is given up where more than one in so many outputs drift.
const RARELY: usize = 10;

/// What to ask of [`Kernel::differences`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NumericalRequest {
    pub(crate) request: Request,
    widen: bool,
}

impl NumericalRequest {
    /// Every floating-point buffer that the kernel writes, by every one that it reads.
    pub fn new() -> Self {
        Self { request: Request::new(Mode::Forward), widen: true }
    }

    /// As [`Request::wrt`].
    #[must_use]
    pub fn wrt(self, inputs: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        Self { request: self.request.wrt(inputs), ..self }
    }

    /// As [`Request::of`].
    #[must_use]
    pub fn of(self, outputs: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        Self { request: self.request.of(outputs), ..self }
    }

    /// Whether to launch the [widened](Kernel::widened) kernel, as is done by default if the device
    /// can and its outputs are the kernel's own to within 1%.
    #[must_use]
    pub fn widen(self, widen: bool) -> Self {
        Self { widen, ..self }
    }
}

impl Default for NumericalRequest {
    fn default() -> Self {
        Self::new()
    }
}

impl Layout {
    /// Whole elements of this type, laid out for the same parameter of the
    /// [widened](Kernel::widened) kernel.
    pub fn widen(&self, bytes: &[u8]) -> Vec<u8> {
        widen::widen_bytes(&self.0, bytes)
    }
}

#[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
impl Kernel {
    /// The same kernel with every `float` and `half` a `double`, in its parameters too. Constants
    /// keep their rounded values. It is refused at a line that depends on the bits of a float.
    pub fn widened(&self) -> Result<Self> {
        let function = widen::widen(self.unrounded()?.function());
        Ok(self.with_function(function.map_err(|it| self.files().refusal(it))?))
    }

    /// Whether it uses `float` or `half`, so that [widening](Self::widened) would change it.
    pub fn has_narrow_floats(&self) -> bool {
        widen::has_narrow_floats(self.function())
    }

    /// Copies this launch, to take differences of it. The kernel need have no derivative.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`], and also with the inputs moved: by up to 1% of the usual size of
    /// those in a direction in `double`, 7% in `float` and 20% in `half`, or by as much of one.
    pub unsafe fn differences(
        &self,
        asked: &NumericalRequest,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<Differences<'static>> {
        let kernel = self.suited_to(arguments)?.unrounded()?;
        let request = asked.request.resolve(&kernel)?;
        let args = kernel.with_variables(queue, arguments)?.args.lower_all(kernel.parameters())?;
        let request = Aliasing::of(&args, kernel.parameters(), &request).apply(&request);
        let sample = |widened: Option<&Kernel>| {
            // SAFETY: the caller vouches for the moved launches, and widening keeps each access
            // at the same number of its buffer.
            kernel.sample(unsafe { Replica::new(&kernel, widened, queue, range, &args)? }, &request)
        };
        let own = sample(None)?;
        if !asked.widen || !kernel.has_narrow_floats() {
            return Ok(own);
        }
        let wide = kernel.widened_for(queue, &args).and_then(|kernel| sample(Some(&kernel)));
        Ok(match wide.and_then(|wide| faithful(wide, &own.centre)) {
            Ok(wide) => Differences { is_widened: true, ..wide },
            Err(obstacle) => Differences { obstacle: Some(obstacle), ..own },
        })
    }

    fn widened_for(&self, queue: &Queue, args: &[Arg]) -> Result<Self> {
        let layout = |at: usize| self.parameters()[at].layout();
        let is_punned = |at: usize| {
            let differs = |other: usize| args[other] == args[at] && layout(other) != layout(at);
            args[at].as_buffer().is_some() && (0..at).any(differs)
        };
        if !queue.device().has_double() {
            Err(Error::new(ErrorKind::Refused, "the device has no `double`"))
        } else if (0..args.len()).any(is_punned) {
            Err(Error::new(ErrorKind::Refused, "one buffer is passed as two types"))
        } else {
            self.widened()
        }
    }

    fn sample(
        &self,
        mut replica: Replica,
        request: &diff::Request,
    ) -> Result<Differences<'static>> {
        replica.run(&[])?;
        let numbers = |at: usize, values| {
            let (name, scalar) = (self.parameters()[at].name().into(), replica.floats(at).scalar());
            Numbers { name, scalar, values }
        };
        let inputs = Vec::from_iter(request.wrt.iter().map(|&at| numbers(at, replica.initial(at))));
        let outputs = request.of.iter().map(|&at| Ok(numbers(at, replica.last(at)?)));
        let outputs = outputs.collect::<Result<_>>()?;
        let places = request.wrt.iter().zip(&inputs);
        let places =
            places.flat_map(|(&at, it)| (0..it.values.len()).map(move |index| (at, index)));
        let (places, of) = (Vec::from_iter(places), request.of.clone());
        Ok(Differences::of_changes(inputs, outputs, move |changes| {
            let placed = changes.iter().map(|&(at, value)| (places[at].0, places[at].1, value));
            replica.run(&Vec::from_iter(placed))?;
            Ok(of.iter().map(|&at| replica.last(at)).collect::<Result<Vec<_>>>()?.concat())
        }))
    }
}

/// Marks the outputs at which the widened kernel is another function, unless they are many.
fn faithful(mut wide: Differences<'static>, own: &[Entry]) -> Result<Differences<'static>> {
    for (wide, own) in wide.centre.iter_mut().zip(own) {
        let allowed = DRIFT * own.value.abs().max(own.typical);
        wide.is_faithful = match own.value.is_finite() {
            true => (wide.value - own.value).abs() <= allowed,
            false => !wide.value.is_finite(),
        };
    }
    let (count, all) = (wide.centre.iter().filter(|it| !it.is_faithful).count(), own.len());
    if count * RARELY > all {
        let message = format!("{count} of {all} outputs change by more than 1% in `double`");
        return Err(Error::new(ErrorKind::Refused, message));
    }
    Ok(wide)
}
