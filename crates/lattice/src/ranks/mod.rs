//! The processes that share a lattice, and what they do together.

#[cfg(test)]
mod mirror;
#[cfg(feature = "mpi")]
mod mpi;

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::{Error, ErrorKind, Result};

/// The processes that a lattice is spread over. Clones are the same processes.
///
/// All of them must run the same loops, reductions and file operations in the same order. If one
/// stops, or sends a message of another step, the others get an error.
#[derive(Clone)]
pub struct Ranks(Option<Arc<dyn Transport>>);

/// Bytes for a rank.
pub(crate) type Letter = (usize, Vec<u8>);

/// Carries messages between ranks, in order for each pair.
trait Transport: Send + Sync {
    fn rank(&self) -> usize;
    fn count(&self) -> usize;
    fn rank_on_node(&self) -> usize;
    /// Counts the steps that the ranks take together.
    fn next_step(&self) -> u64;
    /// Sends the letters, and gives the next message from each source: `None` if it has stopped.
    fn exchange(&self, letters: &[Letter], sources: &[usize]) -> Result<Vec<Option<Vec<u8>>>>;
}

/// A number that ranks can add up.
pub(crate) trait Summand: Pod {
    fn plus(self, other: Self) -> Self;
}

impl Summand for f64 {
    fn plus(self, other: Self) -> Self {
        self + other
    }
}

impl Summand for i64 {
    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}

impl Ranks {
    /// This process alone, with no use of MPI.
    pub fn single() -> Self {
        Self(None)
    }

    /// The number of this process, from zero.
    pub fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.rank())
    }

    /// The number of processes.
    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(1, |it| it.count())
    }

    /// The number of this process among those on its machine, with which it can pick a GPU.
    pub fn rank_on_node(&self) -> usize {
        self.0.as_ref().map_or(0, |it| it.rank_on_node())
    }

    /// One step that all ranks take: each sends its letters, and gets a message from each source,
    /// which has the size given there.
    ///
    /// Every message ends in the step's number and purpose, so that ranks cannot stray unnoticed.
    pub(crate) fn exchange(
        &self,
        purpose: &str,
        mut letters: Vec<Letter>,
        sources: &[(usize, Option<usize>)],
    ) -> Result<Vec<Vec<u8>>> {
        let Some(transport) = &self.0 else { return Ok(Vec::new()) };
        let seal = format!("\0{purpose} at step {}", transport.next_step());
        letters.iter_mut().for_each(|(_, bytes)| bytes.extend(seal.as_bytes()));
        let ranks = Vec::from_iter(sources.iter().map(|&(rank, _)| rank));
        let open = |(message, &(rank, size)): (Option<Vec<u8>>, &(usize, Option<usize>))| {
            let mut message = message.ok_or_else(|| stopped(rank, purpose))?;
            let length = message.iter().rposition(|&byte| byte == 0).unwrap_or(0);
            let theirs = message.split_off(length);
            if theirs == seal.as_bytes() && size.is_none_or(|size| size == length) {
                return Ok(message);
            }
            let theirs = String::from_utf8_lossy(theirs.get(1..).unwrap_or_default());
            Err(strayed([(self.rank(), &seal[1..]), (rank, &theirs)]))
        };
        transport.exchange(&letters, &ranks)?.into_iter().zip(sources).map(open).collect()
    }

    /// What every rank gives, in their order. Each round doubles what a rank knows.
    pub(crate) fn gather(&self, purpose: &str, own: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        let (rank, count, mut known) = (self.rank(), self.count(), vec![own]);
        while known.len() < count {
            let (distance, mut letter) = (known.len(), Vec::new());
            for part in &known[..distance.min(count - distance)] {
                letter.extend(part.len().to_le_bytes().iter().chain(part));
            }
            let (to, from) = ((rank + count - distance) % count, (rank + distance) % count);
            let received = self.exchange(purpose, vec![(to, letter)], &[(from, None)])?.concat();
            let mut rest = &received[..];
            while let Some((length, after)) = rest.split_first_chunk() {
                let part;
                (part, rest) = after.split_at(usize::from_le_bytes(*length));
                known.push(part.into());
            }
        }
        known.rotate_right(rank);
        Ok(known)
    }

    /// Adds in the order of the ranks, so that the result is reproducible and the same on each.
    pub(crate) fn sum<T: Summand>(&self, name: &dyn fmt::Display, terms: &mut [T]) -> Result<()> {
        if self.count() == 1 {
            return Ok(());
        }
        let purpose =
            format!("adding up {name} ({} × `{}`)", terms.len(), std::any::type_name::<T>());
        let all = self.gather(&purpose, bytemuck::cast_slice(terms).into())?;
        for (rank, bytes) in all.iter().enumerate() {
            let theirs = bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned);
            for (total, term) in terms.iter_mut().zip(theirs) {
                *total = if rank == 0 { term } else { total.plus(term) };
            }
        }
        Ok(())
    }

    /// Fails on every rank if it fails on one.
    pub(crate) fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let own = outcome.as_ref().err().map_or("", Error::message);
        let all = self.gather("checking for errors", own.into());
        let value = outcome?;
        match all?.iter().enumerate().find(|(_, message)| !message.is_empty()) {
            None => Ok(value),
            Some((rank, message)) => {
                let message = format!("rank {rank} failed: {}", String::from_utf8_lossy(message));
                Err(Error::new(ErrorKind::Ranks, message))
            }
        }
    }
}

fn stopped(rank: usize, purpose: &str) -> Error {
    Error::new(ErrorKind::Ranks, format!("rank {rank} has stopped, and is needed for {purpose}"))
        .with_help("see its own error, if it had one")
}

fn strayed(doings: [(usize, &str); 2]) -> Error {
    let [own, other] = doings.map(|(rank, doing)| format!("rank {rank} is {doing}"));
    Error::new(ErrorKind::Ranks, format!("the ranks are out of step: {own}, and {other}"))
        .with_help("run the same loops and reductions, on fields of the same types, on every rank")
}

impl fmt::Debug for Ranks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ranks({} of {})", self.rank(), self.count())
    }
}
