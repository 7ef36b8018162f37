//! For tests: the first of two ranks, whose partner sends back whatever it gets.

use std::sync::Arc;

use super::{Letter, Ranks, Transport};
use crate::Result;

struct Mirror<F>(F);

impl Ranks {
    /// `on_the_way` sees each letter before it returns.
    pub(crate) fn mirrored(on_the_way: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(Mirror(on_the_way))))
    }
}

impl<F: Fn(&[u8]) + Send + Sync> Transport for Mirror<F> {
    fn rank(&self) -> usize {
        0
    }

    fn count(&self) -> usize {
        2
    }

    fn rank_on_node(&self) -> usize {
        0
    }

    fn next_step(&self) -> u64 {
        0
    }

    fn exchange(&self, letters: &[Letter], _: &[usize]) -> Result<Vec<Option<Vec<u8>>>> {
        letters.iter().for_each(|(_, bytes)| self.0(bytes));
        Ok(letters.iter().map(|(_, bytes)| Some(bytes.clone())).collect())
    }
}
