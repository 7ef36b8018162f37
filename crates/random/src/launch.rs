//! Runs a case through the public library.

use kerngrad::{Argument, Arguments, Buffer, Derivative, Kernel, Mode, Queue, Range, Result};

use crate::case::Case;
use crate::oracle::{Data, combine, owners};
use crate::parameters::{Kind, Parameter, Storage};

pub struct Launcher<'a> {
    pub queue: &'a Queue,
    pub case: &'a Case,
    pub parameters: &'a [&'a Parameter],
    pub inputs: &'a Data,
}

/// What a derivative's launch leaves. Parameters without such a buffer have no numbers.
pub struct Left {
    pub arguments: Data,
    pub seeds: Data,
    pub results: Data,
}

/// The buffers in one role, by position of their parameter.
type Buffers = Vec<Option<Buffer<u8>>>;

#[expect(unsafe_code, reason = "launches run generated kernels unchecked")]
impl Launcher<'_> {
    pub fn primal(&self, kernel: &Kernel) -> Result<Data> {
        let (arguments, buffers) = self.arguments()?;
        // SAFETY: the grammar makes only kernels that are race-free and within these buffers.
        unsafe { kernel.launch(self.queue, &self.range(), &arguments)? };
        self.read(&buffers, Storage::Argument(self.case.precision))
    }

    /// The results start as `before`. A split derivative is reversed twice, as its tape allows.
    pub fn derivative(
        &self,
        derivative: &Derivative,
        mode: Mode,
        seeds: &Data,
        before: &Data,
    ) -> Result<Left> {
        let (arguments, buffers) = self.arguments()?;
        let (with_shadows, mut shadows) =
            self.shadows(arguments.clone(), derivative, seeds, before)?;
        // SAFETY: as for the primal; nothing writes the buffers between recording and reversing.
        unsafe {
            if mode == Mode::Split {
                let mut tape = derivative.record(self.queue, &self.range(), &arguments)?;
                tape.reverse(&with_shadows)?;
                if self.case.data_seed.is_multiple_of(2) {
                    let again;
                    (again, shadows) = self.shadows(arguments, derivative, seeds, before)?;
                    tape.reverse(&again)?;
                }
            } else {
                derivative.launch(self.queue, &self.range(), &with_shadows)?;
            }
        }
        let shadow = Storage::Shadow(self.case.precision);
        Ok(Left {
            arguments: self.read(&buffers, Storage::Argument(self.case.precision))?,
            seeds: self.read(&shadows[0], shadow)?,
            results: self.read(&shadows[1], shadow)?,
        })
    }

    /// The Hessian's products with `tangents`, and the gradients, which start as zero.
    pub fn product(&self, hvp: &Derivative, seeds: &Data, tangents: &Data) -> Result<[Data; 2]> {
        let (storage, zeros) =
            (Storage::Shadow(self.case.precision), combine(seeds, seeds, |_, _| 0.0));
        let (mut arguments, [_, products]) =
            self.shadows(self.arguments()?.0, hvp, seeds, &zeros)?;
        let mut gradients: Buffers = vec![None; self.parameters.len()];
        for position in hvp.tangents().iter().map(kerngrad::Parameter::position) {
            let parameter = self.parameters[position];
            let bytes = |data: &Data| parameter.encode(&data[position], storage);
            let (tangent, _) = self.upload(&bytes(tangents), parameter.is_buffer())?;
            let (gradient, buffer) = self.upload(&bytes(&zeros), true)?;
            arguments = arguments.tangent(position, tangent).gradient(position, gradient);
            gradients[position] = buffer;
        }
        // SAFETY: as for the primal.
        unsafe { hvp.launch(self.queue, &self.range(), &arguments)? };
        Ok([self.read(&products, storage)?, self.read(&gradients, storage)?])
    }

    /// Launches a kernel that takes the shadows after the arguments, and updates them.
    pub fn in_place(
        &self,
        kernel: &Kernel,
        has_shadow: &[bool],
        seeds: &Data,
    ) -> Result<[Data; 2]> {
        let storage = Storage::Argument(self.case.precision);
        let (mut arguments, buffers) = self.arguments()?;
        let mut shadows: Buffers = vec![None; has_shadow.len()];
        let owners = owners(self.case, self.parameters);
        let shadowed = (0..has_shadow.len()).filter(|&position| has_shadow[position]);
        for (position, slot) in shadowed.zip(has_shadow.len()..) {
            let buffer = match &shadows[owners[position]] {
                Some(shared) => shared.clone(),
                None => self
                    .queue
                    .upload(&self.parameters[position].encode(&seeds[position], storage))?,
            };
            arguments = arguments.arg(slot, Argument::untyped_buffer(&buffer));
            shadows[position] = Some(buffer);
        }
        // SAFETY: as for the primal; each shadow is as long as its buffer.
        unsafe { kernel.launch(self.queue, &self.range(), &arguments)? };
        Ok([self.read(&buffers, storage)?, self.read(&shadows, storage)?])
    }

    fn range(&self) -> Range {
        Range::new(&self.case.sizes.global).local(&self.case.sizes.local)
    }

    fn arguments(&self) -> Result<(Arguments, Buffers)> {
        let (mut arguments, mut buffers) = (Arguments::new(), Buffers::new());
        for (position, owner) in owners(self.case, self.parameters).into_iter().enumerate() {
            let parameter = self.parameters[position];
            let bytes =
                parameter.encode(&self.inputs[position], Storage::Argument(self.case.precision));
            let (argument, buffer) = match (parameter.kind, buffers.get(owner)) {
                (_, Some(Some(first))) => (Argument::untyped_buffer(first), Some(first.clone())),
                (Kind::Local, _) => (Argument::local(self.case.sizes.group()), None),
                _ => self.upload(&bytes, parameter.is_buffer())?,
            };
            arguments = arguments.arg(position, argument);
            buffers.push(buffer);
        }
        Ok((arguments, buffers))
    }

    /// Adds the seeds and the results, and gives the buffers of each.
    fn shadows(
        &self,
        mut arguments: Arguments,
        derivative: &Derivative,
        seeds: &Data,
        results: &Data,
    ) -> Result<(Arguments, [Buffers; 2])> {
        let mut buffers = [0, 1].map(|_| vec![None; self.parameters.len()]);
        for (position, parameter) in self.parameters.iter().enumerate() {
            let is_in =
                |list: &[kerngrad::Parameter]| list.iter().any(|it| it.name() == parameter.name);
            let bytes = |data: &Data| {
                parameter.encode(&data[position], Storage::Shadow(self.case.precision))
            };
            if is_in(derivative.seeds()) {
                let (seed, buffer) = self.upload(&bytes(seeds), parameter.is_buffer())?;
                (arguments, buffers[0][position]) = (arguments.seed(position, seed), buffer);
            }
            if is_in(derivative.results()) {
                let (result, buffer) = self.upload(&bytes(results), true)?;
                (arguments, buffers[1][position]) = (arguments.result(position, result), buffer);
            }
        }
        Ok((arguments, buffers))
    }

    fn upload(&self, bytes: &[u8], is_buffer: bool) -> Result<(Argument, Option<Buffer<u8>>)> {
        if !is_buffer {
            return Ok((Argument::untyped_value(bytes), None));
        }
        let buffer = self.queue.upload(bytes)?;
        Ok((Argument::untyped_buffer(&buffer), Some(buffer)))
    }

    fn read(&self, buffers: &Buffers, storage: Storage) -> Result<Data> {
        let contents = |(buffer, parameter): (&Option<Buffer<u8>>, &&Parameter)| match buffer {
            Some(buffer) => Ok(parameter.decode(&buffer.read()?, storage)),
            None => Ok(Vec::new()),
        };
        buffers.iter().zip(self.parameters).map(contents).collect()
    }
}
