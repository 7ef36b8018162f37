//! Fills ghost cells while the device works on the sites that need none.

use std::collections::BTreeMap;

use kerngrad::Buffer;

use super::halo::Halo;
use crate::element::Shape;
use crate::{Lattice, Result};

/// An input that has ghost cells.
pub(super) type Haloed<'a> = (&'a Halo, Shape, &'a Buffer<u8>);

/// Serves all the fields of a kernel with one message to each rank.
pub(super) fn exchange_during(
    lattice: &Lattice,
    kernel: &str,
    fields: &[Haloed],
    interior: impl FnOnce() -> Result<()> + Send,
) -> Result<()> {
    let (mut sent, mut sizes) = (BTreeMap::<_, Vec<u8>>::new(), BTreeMap::new());
    for &(halo, shape, buffer) in fields {
        let packed = halo.pack(lattice, shape, buffer)?;
        let mut rest = &packed[..];
        for &(rank, sites) in &halo.sent.counts {
            sent.entry(rank).or_default().extend(take(&mut rest, sites * shape.bytes()));
        }
        for &(rank, sites) in &halo.received.counts {
            *sizes.entry(rank).or_default() += sites * shape.bytes();
        }
    }
    let purpose = format!("exchanging the ghost cells of `{kernel}`");
    let sources = Vec::from_iter(sizes.iter().map(|(&rank, &size)| (rank, Some(size))));
    let exchange = || lattice.ranks().exchange(&purpose, Vec::from_iter(sent), &sources);
    let received = overlapped(lattice, interior, exchange)?;

    let mut rests = BTreeMap::from_iter(sizes.keys().zip(received.iter().map(Vec::as_slice)));
    for &(halo, shape, buffer) in fields {
        let mut packed = Vec::new();
        for (rank, sites) in &halo.received.counts {
            packed.extend(take(rests.entry(rank).or_default(), sites * shape.bytes()));
        }
        halo.unpack(lattice, shape, &packed, buffer)?;
    }
    Ok(())
}

/// MPI moves data only while it is called, so this thread must not wait for the launch.
fn overlapped<T>(
    lattice: &Lattice,
    launch: impl FnOnce() -> Result<()> + Send,
    exchange: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // An OpenCL driver may hold a launch back until an event is asked for.
    let start = || launch().and_then(|()| Ok(lattice.queue().event().map(drop)?));
    if lattice.queue().device().is_gpu() {
        return start().and_then(|()| exchange());
    }
    // A launch on `cpu` returns when it is done.
    std::thread::scope(|scope| {
        let (launched, received) = (scope.spawn(start), exchange());
        launched.join().unwrap_or_else(|it| std::panic::resume_unwind(it)).and(received)
    })
}

fn take<'a>(rest: &mut &'a [u8], bytes: usize) -> &'a [u8] {
    rest.split_off(..bytes).expect("the size of each message is checked")
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;
    use std::time::Duration;

    use kerngrad::Queue;

    use super::*;
    use crate::{Element, Field, Ranks};

    const PATIENCE: Duration = Duration::from_secs(300);
    const FACES: [[i32; 4]; 2] = [[0, 0, 1, 0], [0, 0, -1, 0]];

    fn halved(ranks: &Ranks) -> Lattice {
        let builder = Lattice::builder([8, 8, 20]).queue(&Queue::open("cpu").unwrap());
        builder.ranks(ranks).rank_grid([1, 1, 2]).build().unwrap()
    }

    #[test]
    fn only_the_faces_wait_for_ghost_cells() {
        let lattice = halved(&Ranks::mirrored(|_| ()));
        let stencil = lattice.tables().stencil(&lattice, &FACES).unwrap();
        let sites = [&stencil.interior, &stencil.boundary].map(|it| it.count * lattice.lanes());
        assert_eq!(sites, [8 * 8 * 8, 8 * 8 * 2]);
    }

    /// Each of the two waits until the other has begun.
    #[test]
    fn messages_travel_while_the_interior_is_computed() {
        let ((travels, has_left), (computes, has_begun)) = (channel(), channel());
        let has_begun = std::sync::Mutex::new(has_begun);
        let lattice = halved(&Ranks::mirrored(move |letter| {
            if letter.len() > 2 * 8 * 8 * size_of::<f64>() {
                travels.send(()).unwrap();
                has_begun.lock().unwrap().recv_timeout(PATIENCE).unwrap();
            }
        }));
        let halo = lattice.tables().halo(&lattice, &FACES).unwrap().unwrap();
        let field = Field::<f64>::new(&lattice).unwrap();
        let buffer = field.raw.device_buffer_of(halo.blocks).unwrap();
        let interior = move || {
            computes.send(()).unwrap();
            has_left.recv_timeout(PATIENCE).unwrap();
            Ok(())
        };
        exchange_during(&lattice, "test", &[(&halo, f64::SHAPE, &buffer)], interior).unwrap();
    }
}
