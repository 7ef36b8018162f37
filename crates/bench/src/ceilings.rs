//! The two rates that no kernel passes on a device: of memory traffic and of arithmetic.

use std::fmt;

use kerngrad_runtime::{Api, Arg, Device, Result};
use serde::{Deserialize, Serialize};

use crate::reference::{build, geometry};
use crate::timing::Timing;
use crate::workload::{Shape, Size, Work};

pub const KERNELS: &str = include_str!("ceilings.cl");
/// As in the kernel.
const CHAINS: usize = 6;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ceilings {
    /// Read and written by a large copy.
    pub bytes_per_second: f64,
    /// In independent multiply-adds of single precision, each counted as two.
    pub flops_per_second: f64,
}

impl Ceilings {
    pub fn measure(device: &Device, size: Size, timing: Timing) -> Result<Self> {
        let program = build(device, KERNELS)?;
        let bytes = size.pick(1 << 14, 1 << 27, 1 << 30);
        let buffer = || device.zeros(bytes as u64).map(Arg::Buffer);
        let buffers = [buffer()?, buffer()?];
        let seconds = |kernel, items, values: &[Arg]| -> Result<f64> {
            let (args, grid) =
                ([&buffers, values].concat(), geometry(&Shape::new([items], [128]))?);
            Ok(timing.median(|| device.time(|| program.launch(kernel, &args, &grid)))? / 1e3)
        };
        let (items, trips) = (size.pick(128, 1 << 14, 1 << 20), size.pick(8, 2048, 4096));
        let lanes = if device.info().api == Api::Cuda { 4 } else { 16 };
        let arithmetic = seconds("multiply_add", items, &[0.5_f32.into(), (trips as i32).into()])?;
        Ok(Self {
            bytes_per_second: 2.0 * bytes as f64 / seconds("copy", bytes / 16, &[])?,
            flops_per_second: (2 * CHAINS * lanes * items * trips) as f64 / arithmetic,
        })
    }

    /// How much of the nearer ceiling `work` reaches in `ms`, and that ceiling's name.
    pub fn share(self, work: Work, ms: f64) -> (f64, &'static str) {
        let memory = work.bytes as f64 / self.bytes_per_second * 1e3 / ms;
        let arithmetic = work.flops as f64 / self.flops_per_second * 1e3 / ms;
        if memory >= arithmetic { (memory, "memory") } else { (arithmetic, "arithmetic") }
    }
}

impl fmt::Display for Ceilings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bytes, flops) = (self.bytes_per_second / 1e9, self.flops_per_second / 1e9);
        write!(f, "Measured ceilings: {bytes:.0} GB/s of memory, {flops:.0} GFLOP/s of arithmetic.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearer_ceiling_counts() {
        let ceilings = Ceilings { bytes_per_second: 1000.0, flops_per_second: 8000.0 };
        assert_eq!(ceilings.share(Work::new(125, 1000), 1000.0), (0.5, "memory"));
        assert_eq!(ceilings.share(Work::new(125, 6000), 1000.0), (0.75, "arithmetic"));
    }
}
