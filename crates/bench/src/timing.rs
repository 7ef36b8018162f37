//! Medians of repeated runs.

use std::time::{Duration, Instant};

/// Long enough for an idle GPU to raise its clock.
const WARM_UP: Duration = Duration::from_millis(30);

#[derive(Clone, Copy)]
pub struct Timing {
    pub repeats: u32,
    /// A slow job stops repeating after this long.
    pub patience: Duration,
}

impl Timing {
    /// The median in milliseconds of the times that `run` reports.
    pub fn median<E>(self, mut run: impl FnMut() -> Result<Duration, E>) -> Result<f64, E> {
        // The first run compiles and allocates.
        let first = run()?;
        if self.repeats == 0 {
            return Ok(first.as_secs_f64() * 1e3);
        }
        let start = Instant::now();
        while first + start.elapsed() < WARM_UP {
            run()?;
        }
        let mut times = vec![run()?];
        while times.len() < self.repeats as usize && start.elapsed() < self.patience {
            times.push(run()?);
        }
        times.sort();
        Ok(times[times.len() / 2].as_secs_f64() * 1e3)
    }
}
