//! Autotuning: the first launch of each shape times the variants that the optional passes give.
//!
//! Every variant is a right derivative, so a stale, forged or colliding memory costs only speed.

mod cache;
mod rehearsal;
mod search;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use cache::Cache;
use kerngrad_ir::{Function, Inst, Op};
use kerngrad_runtime::Arg;
use rehearsal::Rehearsal;
pub(crate) use search::Switched;

use crate::launch::Launch;
use crate::variants::{Variant, digest};
use crate::{Parameter, Request, Result};

/// What [autotuning](Request::autotune) chose for one shape of launch. It displays as one line for
/// people to read.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    switched: Switched,
    /// Those of `switched` that are usually off.
    switched_on: Switched,
    usual: Duration,
    fastest: Duration,
    variants: usize,
    is_from_disk: bool,
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { switched, switched_on, variants, .. } = self;
        let [usual, fastest] = [self.usual, self.fastest].map(|time| time.as_secs_f64() * 1e3);
        let setting = |pass: &String| {
            format!("`{pass}` {}", if switched_on.contains(pass) { "on" } else { "off" })
        };
        match Vec::from_iter(switched.iter().map(setting)).join(", ").as_str() {
            "" => write!(f, "the usual passes, {usual:.3} ms")?,
            settings => write!(f, "{settings}, {fastest:.3} ms against the usual {usual:.3} ms")?,
        }
        let origin = if self.is_from_disk { "remembered" } else { "timed now" };
        write!(f, " (the best of {variants}, {origin})")
    }
}

pub(crate) struct Tuner {
    /// Those that the request did not switch off.
    passes: Vec<&'static str>,
    cache: Cache,
    winners: Mutex<Vec<Winner>>,
}

struct Winner {
    key: u64,
    tuning: Tuning,
    variant: Arc<Variant>,
}

impl Tuner {
    /// `None` for a kernel that prints, which every trial would do again.
    pub fn new(kernel: &Function, disabled: &Switched) -> Option<Self> {
        let is_print = |inst: Inst| matches!(kernel[inst].op, Op::Printf(_));
        (!kernel.walk(kernel.body).into_iter().any(is_print)).then(|| Self {
            passes: Request::optional_passes().filter(|&pass| !disabled.contains(pass)).collect(),
            cache: Cache::of_user(),
            winners: Mutex::default(),
        })
    }

    pub fn tunings(&self) -> Vec<Tuning> {
        self.winners().iter().map(|winner| winner.tuning.clone()).collect()
    }

    /// The winner for this launch. Without `shadows` to rehearse with, or memory for the stand-ins,
    /// one that is not remembered is the `usual` variant.
    pub fn choose(
        &self,
        launch: &Launch<'_>,
        usual: Arc<Variant>,
        shadows: Option<&[Arg]>,
    ) -> Result<Arc<Variant>> {
        let key = self.key(launch, &usual);
        // Held throughout, so that two searches do not disturb each other's times.
        let mut winners = self.winners();
        if let Some(winner) = winners.iter().find(|winner| winner.key == key) {
            return Ok(winner.variant.clone());
        }
        let mut tuning = match (self.recall(key, launch), shadows) {
            (Some(tuning), _) => tuning,
            (None, None) => return Ok(usual),
            (None, Some(shadows)) => {
                let Ok(mut trials) = Rehearsal::new(launch, shadows, &usual.plan) else {
                    return Ok(usual);
                };
                let tuning = search::search(&mut trials, self.passes.iter().copied())?;
                // A cache that cannot be written only means tuning again.
                let _ = self.cache.store(key, &tuning);
                tuning
            }
        };
        tuning.switched_on = &tuning.switched & &usual.request.disabled;
        let variant = launch.variant(&tuning.switched)?;
        winners.push(Winner { key, tuning, variant: variant.clone() });
        Ok(variant)
    }

    fn recall(&self, key: u64, launch: &Launch<'_>) -> Option<Tuning> {
        self.cache.load(key).filter(|Tuning { switched, .. }| {
            switched.iter().all(|pass| self.passes.contains(&pass.as_str()))
                && launch.variant(switched).is_ok()
        })
    }

    /// The usual variant's code stands for the kernel, and for the version of the compiler.
    fn key(&self, launch: &Launch<'_>, usual: &Variant) -> u64 {
        let device = launch.queue.0.info();
        let arguments = launch.args.iter().zip(launch.kernel.parameters());
        digest((
            (usual.fingerprint(), &usual.request, &self.passes, launch.memory_budget),
            (device.api, &device.platform, &device.name),
            (launch.geometry, Vec::from_iter(arguments.map(|(arg, it)| extent(arg, it)))),
        ))
    }

    fn winners(&self) -> MutexGuard<'_, Vec<Winner>> {
        self.winners.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What counts of an argument for the shape of a launch. An integer may be a number of trips, which
/// matters, or a step counter, which must not cause a search at each launch: its bit length counts.
fn extent(arg: &Arg, parameter: &Parameter) -> u64 {
    match arg {
        Arg::Value(bytes) if !parameter.layout().has_float() => {
            let highest = bytes.iter().enumerate().rfind(|&(_, &byte)| byte != 0);
            highest.map_or(0, |(at, byte)| 8 * at as u64 + u64::from(byte.ilog2()) + 1)
        }
        _ => arg.bytes(),
    }
}
