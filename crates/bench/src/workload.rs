//! The description of a workload.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Size {
    /// Small enough for a simulator.
    Check,
    Cpu,
    Gpu,
}

impl Size {
    pub fn pick(self, check: usize, cpu: usize, gpu: usize) -> usize {
        [check, cpu, gpu][self as usize]
    }
}

/// Each set has its own means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Set {
    First,
    Further,
}

/// A primal kernel called `name`, and a baseline adjoint that overwrites `d_IN` for every input,
/// given `d_OUT` for every output.
pub struct Workload {
    pub name: &'static str,
    pub set: Set,
    pub primal: &'static str,
    pub baseline: &'static str,
    pub make: fn(Size) -> Problem,
}

/// Kernels get their arguments by the names of their parameters.
#[derive(Default)]
pub struct Problem {
    pub args: Vec<(&'static str, Data)>,
    pub wrt: &'static [&'static str],
    pub of: &'static [&'static str],
    pub work: Work,
    pub shape: Shape,
    /// The baseline's kernels, in order.
    pub launches: Vec<(&'static str, Shape)>,
    /// The buffers that the baseline zeroes first, within its time.
    pub cleared: &'static [&'static str],
    /// The baseline's own buffers, in floats.
    pub scratch: Vec<(&'static str, usize)>,
}

impl Problem {
    /// The number of floats in an argument.
    pub fn len(&self, name: &str) -> usize {
        match self.args.iter().find(|(other, _)| *other == name) {
            Some((_, Data::Floats(values))) => values.len(),
            Some(&(_, Data::Zeros(len))) => len,
            _ => panic!("the workload has no float buffer `{name}`"),
        }
    }
}

/// The least that an adjoint does.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Work {
    /// Each input and seed that it needs is read once, and each result is written once.
    pub bytes: u64,
    /// Those of the baseline's formulas, without repeats. A multiply-add is two, and a division or
    /// a function is one.
    pub flops: u64,
}

impl Work {
    pub fn new(words: usize, flops: usize) -> Self {
        Self { bytes: 4 * words as u64, flops: flops as u64 }
    }
}

#[derive(Clone, Default)]
pub struct Shape {
    pub global: Vec<usize>,
    pub local: Vec<usize>,
}

impl Shape {
    pub fn new<const N: usize>(global: [usize; N], local: [usize; N]) -> Self {
        Self { global: global.into(), local: local.into() }
    }
}

pub enum Data {
    Floats(Vec<f32>),
    Zeros(usize),
    Ints(Vec<i32>),
    Float(f32),
    Int(usize),
}

/// Random arrays that are the same on any number of threads.
pub struct Random(fastrand::Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn array<T: Clone + Default + Send>(
        &mut self,
        len: usize,
        draw: impl Fn(&mut fastrand::Rng) -> T + Sync,
    ) -> Vec<T> {
        const CHUNK: usize = 1 << 18;
        let generators: Vec<_> = (0..len.div_ceil(CHUNK)).map(|_| self.0.fork()).collect();
        let mut values = vec![T::default(); len];
        let chunks = values.par_chunks_mut(CHUNK).zip(generators);
        chunks.for_each(|(chunk, mut generator)| chunk.fill_with(|| draw(&mut generator)));
        values
    }

    pub fn floats(&mut self, low: f32, high: f32, len: usize) -> Vec<f32> {
        self.array(len, |generator| low + (high - low) * generator.f32())
    }

    pub fn uniform(&mut self, low: f32, high: f32, len: usize) -> Data {
        Data::Floats(self.floats(low, high, len))
    }
}
