//! A derivative on a device, as the subject of a check.

use kerngrad::{Derivative, Numbers, Result, Tape};

use super::subject::{Sparse, Subject};
use crate::command::launch::{Launch, Resident};
use crate::command::options::Mode;

pub struct OnDevice {
    derivative: Derivative,
    mode: Mode,
    accumulates: bool,
    pub launch: Launch,
    tape: Option<Tape>,
    recorded: Vec<Numbers>,
}

impl OnDevice {
    /// `launch` has the kernel's arguments alone.
    pub fn new(
        mut launch: Launch,
        derivative: Derivative,
        mode: Mode,
        accumulates: bool,
    ) -> crate::command::failure::Result<Self> {
        launch.seeds = launch.shadows(derivative.seeds(), [])?;
        launch.results = launch.shadows(derivative.results(), [])?;
        launch.tangents = launch.shadows(derivative.tangents(), [])?;
        launch.gradients = launch.shadows(derivative.gradients(), [])?;
        launch.allocate_matrix(&derivative)?;
        let tape = (mode == Mode::Split).then(|| launch.record(&derivative)).transpose()?;
        let outputs = derivative.seeds().iter().filter(|_| tape.is_some());
        let recorded =
            outputs.map(|it| launch.args[it.position()].numbers()).collect::<Result<_>>()?;
        Ok(Self { derivative, mode, accumulates, launch, tape, recorded })
    }

    pub fn set_seeds(&mut self, seed: &Sparse) -> Result<()> {
        sow(&mut self.launch.seeds, seed)
    }

    /// Its results where the inputs, joined, have these values.
    pub fn results_at(&mut self, point: &[f64]) -> Result<Vec<f64>> {
        self.launch.restore()?;
        let mut values = point.iter().copied();
        for parameter in self.derivative.inputs() {
            let input = &mut self.launch.args[parameter.position()];
            input.write_floats(values.by_ref().take(input.floats().len()).enumerate())?;
        }
        self.results()
    }

    /// Launches the derivative on the arguments and seeds as they are, and reads its results.
    pub fn results(&mut self) -> Result<Vec<f64>> {
        // A result that the derivative fails to write must not pass as zero.
        let stale = if self.accumulates { 0.0 } else { f64::NAN };
        for result in &mut self.launch.results {
            result.write_floats((0..).map(|at| (at, stale)).take(result.floats().len()))?;
        }
        match &mut self.tape {
            Some(tape) => self.launch.reverse(tape)?,
            None => self.launch.derivative(&self.derivative)?,
        }
        Ok(self.launch.results.iter().map(reap).collect::<Result<Vec<_>>>()?.concat())
    }
}

impl Subject for OnDevice {
    fn is_forward(&self) -> bool {
        matches!(self.mode, Mode::Forward | Mode::Hvp)
    }

    fn apply(&mut self, seed: &Sparse) -> Result<Vec<f64>> {
        match self.mode {
            Mode::Hvp => sow(&mut self.launch.tangents, seed)?,
            _ => self.set_seeds(seed)?,
        }
        if self.tape.is_none() {
            self.launch.restore()?;
        }
        self.results()
    }

    fn recorded(&self) -> &[Numbers] {
        &self.recorded
    }
}

/// Each lane of vector mode gets another multiple of the seed, so that a mix-up of lanes shows.
fn multiple(lane: usize) -> f64 {
    (1.0 + (lane % 61) as f64 / 8.0) * if lane.is_multiple_of(2) { 1.0 } else { -1.0 }
}

fn lanes(shadow: &Resident) -> usize {
    shadow.parameter.width().unwrap_or(1)
}

/// Makes the seeds zero but for these of their floats joined.
fn sow(seeds: &mut [Resident], values: &Sparse) -> Result<()> {
    let mut start = 0;
    for seed in seeds {
        let (lanes, length) = (lanes(seed), seed.floats().len() / lanes(seed));
        let own = values.iter().filter(|(at, _)| (start..start + length).contains(at));
        seed.write_floats(own.flat_map(|&(at, value)| {
            (0..lanes).map(move |lane| (lane * length + at - start, value * multiple(lane)))
        }))?;
        start += length;
    }
    Ok(())
}

/// The mean of what the lanes say of the seed that was sown.
fn reap(result: &Resident) -> Result<Vec<f64>> {
    let (values, lanes) = (result.numbers()?.values, lanes(result));
    let length = values.len() / lanes;
    let total =
        |at| (0..lanes).map(|lane| values[lane * length + at] / multiple(lane)).sum::<f64>();
    Ok((0..length).map(|at| total(at) / lanes as f64).collect())
}
