//! What `--time` prints.

use std::time::Duration;

/// The median of some times, in milliseconds.
pub fn median_of(mut times: Vec<Duration>) -> f64 {
    times.sort();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]).as_secs_f64() * 500.0
}
