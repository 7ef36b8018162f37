//! The devices and ranks that tests run on.

use kerngrad::{Device, Queue};
use kerngrad_lattice::{Lattice, LatticeBuilder, Ranks};

/// Selectors with commas between them. Without it, tests run on every device.
pub const DEVICES: &str = "KERNGRAD_TEST_DEVICES";
/// Set where the suite runs under `mpirun`.
pub const IS_SPREAD: &str = "KERNGRAD_TEST_MPI";

/// A periodic lattice on each device. Its volume must be a multiple of four, for the ranks.
pub fn lattices(extents: &[usize]) -> Vec<Lattice> {
    builders(extents).into_iter().map(|builder| builder.build().unwrap()).collect()
}

/// As [`lattices`], for other boundaries and layouts.
pub fn builders(extents: &[usize]) -> Vec<LatticeBuilder> {
    let selectors: Vec<String> = match std::env::var(DEVICES) {
        Ok(list) => list.split(',').map(str::to_owned).collect(),
        Err(_) => Device::all().iter().map(Device::selector).collect(),
    };
    selectors.iter().map(|selector| on(selector, extents)).collect()
}

/// A lattice on `cpu`, for tests of what does not depend on the device.
pub fn builder(extents: &[usize]) -> LatticeBuilder {
    on("cpu", extents)
}

/// Each lattice gets a context of its own, since Oclgrind crashes if two threads build in one.
fn on(selector: &str, extents: &[usize]) -> LatticeBuilder {
    Lattice::builder(extents).queue(&Queue::open(selector).unwrap()).ranks(&ranks())
}

pub fn ranks() -> Ranks {
    #[cfg(feature = "mpi")]
    if std::env::var_os(IS_SPREAD).is_some() {
        return world();
    }
    assert!(std::env::var_os(IS_SPREAD).is_none(), "{IS_SPREAD} needs the feature `mpi`");
    Ranks::single()
}

/// MPI starts only once, so it is kept until the test harness exits.
#[cfg(feature = "mpi")]
#[expect(unsafe_code, reason = "the harness has no hook for its end")]
fn world() -> Ranks {
    static WORLD: std::sync::Mutex<Option<Ranks>> = std::sync::Mutex::new(None);
    extern "C" fn end() {
        WORLD.lock().unwrap().take();
    }
    let start = || {
        let world = Ranks::mpi().unwrap();
        // SAFETY: `end` is a function of this program, and takes no arguments.
        unsafe { libc::atexit(end) };
        world
    };
    WORLD.lock().unwrap().get_or_insert_with(start).clone()
}
