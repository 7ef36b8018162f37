//! The greedy search for the fastest choice of passes. It knows neither devices nor clocks.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Tuning;
use crate::Result;

const RUNS: usize = 5;
/// A variant must take less than this share of the best time, so that noise does not choose.
const MARGIN: f64 = 0.97;
/// A variant that takes this many times the best is not run again.
const HOPELESS: u32 = 2;

/// The passes whose usual setting is reversed.
pub(crate) type Switched = BTreeSet<String>;

pub(super) trait Trials {
    /// Equal for equal code.
    fn fingerprint(&mut self, switched: &Switched) -> Result<u64>;
    /// Runs a variant once.
    fn time(&mut self, switched: &Switched) -> Result<Duration>;
}

/// Switches each of `passes` in turn, and keeps the switch if that is faster. Only the usual variant
/// must work: the others may be refused, or too large for the device.
pub(super) fn search<'a>(
    trials: &mut impl Trials,
    passes: impl IntoIterator<Item = &'a str>,
) -> Result<Tuning> {
    let switched = Switched::new();
    let mut seen = BTreeSet::from([trials.fingerprint(&switched)?]);
    let usual = least_time(trials, &switched, Duration::MAX)?;
    let mut best = Tuning { switched, usual, fastest: usual, variants: 1, ..Tuning::default() };
    for pass in passes {
        let mut switched = best.switched.clone();
        switched.insert(pass.into());
        if !trials.fingerprint(&switched).is_ok_and(|code| seen.insert(code)) {
            continue;
        }
        let limit = best.fastest.saturating_mul(HOPELESS);
        let Ok(time) = least_time(trials, &switched, limit) else { continue };
        best.variants += 1;
        if time < best.fastest.mul_f64(MARGIN) {
            (best.switched, best.fastest) = (switched, time);
        }
    }
    Ok(best)
}

fn least_time(trials: &mut impl Trials, switched: &Switched, limit: Duration) -> Result<Duration> {
    // The first run compiles and allocates.
    trials.time(switched)?;
    let mut least = Duration::MAX;
    for _ in 0..RUNS {
        least = least.min(trials.time(switched)?);
        if least > limit {
            break;
        }
    }
    Ok(least)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    /// Passes are letters, and `x` changes no code. A variant without a time fails to run.
    struct Script {
        times: &'static [(&'static str, u64)],
        ran: Vec<String>,
    }

    fn code(switched: &Switched) -> String {
        String::from_iter(switched.iter().map(String::as_str)).replace('x', "")
    }

    impl Trials for Script {
        fn fingerprint(&mut self, switched: &Switched) -> Result<u64> {
            Ok(crate::variants::digest(code(switched)))
        }

        fn time(&mut self, switched: &Switched) -> Result<Duration> {
            let code = code(switched);
            let compiling = if self.ran.contains(&code) { 0 } else { 10_000 };
            let time = self.times.iter().find(|(other, _)| *other == code);
            self.ran.push(code);
            Ok(Duration::from_millis(time.ok_or_else(|| Error::usage("too large"))?.1 + compiling))
        }
    }

    #[test]
    fn clear_gains_add_up_and_all_else_is_left_as_usual() {
        let times = &[("", 100), ("a", 900), ("b", 80), ("bc", 79), ("be", 50)];
        let mut script = Script { times, ran: Vec::new() };
        let tuning = search(&mut script, ["a", "x", "b", "c", "d", "e"]).unwrap();
        assert_eq!(Vec::from_iter(&tuning.switched), ["b", "e"]);
        assert_eq!([tuning.usual, tuning.fastest].map(|time| time.as_millis()), [100, 50]);
        assert_eq!(tuning.variants, 5);
        let runs = |code| script.ran.iter().filter(|other| *other == code).count();
        assert_eq!(["", "a", "b", "bd"].map(runs), [1 + RUNS, 2, 1 + RUNS, 1]);
    }

    #[test]
    fn a_failure_of_the_usual_variant_is_the_callers() {
        let mut script = Script { times: &[("a", 1)], ran: Vec::new() };
        assert_eq!(search(&mut script, ["a"]).unwrap_err().message(), "too large");
    }
}
