//! A private copy of a launch, which can be run again and again with some numbers changed.

use kerngrad_ir as ir;
use kerngrad_runtime::Arg;

use crate::error::from_runtime;
use crate::{Argument, Arguments, Buffer, Kernel, Layout, Queue, Range, Result, Scalar};

/// Where the floats are in an array of one layout.
pub(crate) struct Floats {
    size: usize,
    places: Vec<(usize, ir::Type)>,
}

impl Floats {
    pub fn of(layout: &Layout) -> Self {
        let floats = layout.0.leaves().into_iter().filter(|leaf| leaf.ty.is_float());
        let places = floats.map(|leaf| (leaf.offset as usize, leaf.ty)).collect();
        Self { size: layout.size(), places }
    }

    /// The narrowest of their types.
    pub fn scalar(&self) -> Scalar {
        let least = self.places.iter().filter_map(|(_, ty)| ty.scalar()).min();
        least.map_or(Scalar::F64, |scalar| Scalar::from_ir(scalar, false))
    }

    pub fn count(&self, bytes: usize) -> usize {
        bytes.checked_div(self.size).unwrap_or(0) * self.places.len()
    }

    /// The byte offset and the type of one of them.
    pub fn place(&self, index: usize) -> (usize, ir::Type) {
        let (offset, ty) = self.places[index % self.places.len()];
        (index / self.places.len() * self.size + offset, ty)
    }

    pub fn read(&self, bytes: &[u8]) -> Vec<f64> {
        let read = |index| {
            let (offset, ty) = self.place(index);
            number(&bytes[offset..], ty)
        };
        (0..self.count(bytes.len())).map(read).collect()
    }

    pub fn write(&self, bytes: &mut [u8], index: usize, value: f64) {
        let (offset, ty) = self.place(index);
        let word = ir::Constant::float(ty, value).bits.to_le_bytes();
        bytes[offset..][..ty.bytes() as usize].copy_from_slice(&word[..ty.bytes() as usize]);
    }
}

/// The float at the start of `bytes`.
pub(crate) fn number(bytes: &[u8], ty: ir::Type) -> f64 {
    let (mut word, size) = ([0; 8], ty.bytes() as usize);
    word[..size].copy_from_slice(&bytes[..size]);
    ir::Constant { ty, bits: u64::from_le_bytes(word) }.real().unwrap_or(f64::NAN)
}

pub(crate) struct Replica {
    kernel: Kernel,
    queue: Queue,
    range: Range,
    /// One for each parameter.
    held: Vec<Held>,
}

struct Held {
    floats: Floats,
    initial: Vec<u8>,
    buffer: Option<Buffer<u8>>,
    argument: Argument,
    /// Whether it may differ from `initial`.
    is_stale: bool,
}

impl Replica {
    /// Copies the arguments of `kernel`, for a launch of `widened` if that is given.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`], for every run and its changes.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn new(
        kernel: &Kernel,
        widened: Option<&Kernel>,
        queue: &Queue,
        range: &Range,
        args: &[Arg],
    ) -> Result<Self> {
        queue.finish()?;
        let (launched, mut held) = (widened.unwrap_or(kernel).quiet(), Vec::<Held>::new());
        for (arg, own) in args.iter().zip(kernel.parameters()) {
            let bytes = match arg {
                Arg::Buffer(buffer) => buffer.to_vec().map_err(from_runtime)?,
                Arg::Value(bytes) => bytes.clone(),
                _ => Vec::new(),
            };
            let initial = if widened.is_some() { own.layout().widen(&bytes) } else { bytes };
            let earlier = args.iter().zip(&held).find(|(other, _)| *other == arg);
            let buffer = match (arg, earlier) {
                (Arg::Buffer(_), Some((_, earlier))) => earlier.buffer.clone(),
                (Arg::Buffer(_), None) => Some(queue.upload(&initial)?),
                _ => None,
            };
            let argument = match (&buffer, arg) {
                (Some(buffer), _) => Argument::untyped_buffer(buffer),
                (None, Arg::Local(bytes)) => {
                    Argument::local(*bytes as usize / own.layout().size().max(1))
                }
                (None, _) => Argument::untyped_value(&initial),
            };
            let floats = Floats::of(launched.parameters()[own.position].layout());
            held.push(Held { floats, initial, buffer, argument, is_stale: false });
        }
        Ok(Self { kernel: launched, queue: queue.clone(), range: range.clone(), held })
    }

    pub fn floats(&self, position: usize) -> &Floats {
        &self.held[position].floats
    }

    /// The floats of an argument before the launch.
    pub fn initial(&self, position: usize) -> Vec<f64> {
        self.floats(position).read(&self.held[position].initial)
    }

    /// The floats of a buffer after the last run.
    pub fn last(&self, position: usize) -> Result<Vec<f64>> {
        let bytes = self.held[position].buffer.as_ref().map(Buffer::read).transpose()?;
        Ok(self.floats(position).read(&bytes.unwrap_or_default()))
    }

    /// Launches from the initial arguments, but for these `(position, index, value)` of floats.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub fn run(&mut self, changes: &[(usize, usize, f64)]) -> Result<()> {
        for held in self.held.iter_mut().filter(|held| held.is_stale) {
            held.set(held.initial.clone())?;
        }
        for (held, parameter) in self.held.iter_mut().zip(self.kernel.parameters()) {
            let own = Vec::from_iter(changes.iter().filter(|it| it.0 == parameter.position));
            held.is_stale = !own.is_empty() || parameter.is_written();
            if !own.is_empty() {
                let mut bytes = held.initial.clone();
                own.iter().for_each(|&&(_, at, value)| held.floats.write(&mut bytes, at, value));
                held.set(bytes)?;
            }
        }
        let given = self.held.iter().map(|held| held.argument.clone()).enumerate();
        let arguments = given.fold(Arguments::new(), |all, (position, it)| all.arg(position, it));
        // SAFETY: the maker of the replica has vouched for this launch.
        unsafe { self.kernel.launch(&self.queue, &self.range, &arguments) }
    }
}

impl Held {
    fn set(&mut self, bytes: Vec<u8>) -> Result<()> {
        match &self.buffer {
            Some(buffer) => buffer.write(&bytes)?,
            None => self.argument = Argument::untyped_value(&bytes),
        }
        Ok(())
    }
}
