//! How buffers are dealt out for a Jacobian per item.

use kerngrad_diff::matrix::PerItem;

use crate::{Error, Kernel, Key, Result};

/// The items of a Jacobian that comes as [one block for each](crate::Request::per_item).
///
/// Every buffer in `wrt` and `of` is divided evenly among the items, unless it is
/// [shared](Self::shared). Arguments that are passed by value always are.
///
/// ```
/// use kerngrad::{Items, Mode, Request};
///
/// let least_squares = Items::new().shared(["parameters"]);
/// let request = Request::new(Mode::Jacobian).wrt(["parameters"]).per_item(least_squares);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Items {
    pub(crate) count: Option<usize>,
    shared: Vec<Key>,
    is_planar: bool,
}

impl Items {
    /// As many as the launch has work-items, or else the next lower number that divides the length
    /// of every buffer. Each has consecutive elements.
    pub fn new() -> Self {
        Self::default()
    }

    /// States their number.
    #[must_use]
    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    /// Names the buffers in `wrt` that all items read. Each block has a column for each of their
    /// floats.
    #[must_use]
    pub fn shared(self, inputs: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        Self { shared: inputs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Takes element `k` of item `i` to be at `k * count + i` in each buffer.
    #[must_use]
    pub fn planar(self, is_planar: bool) -> Self {
        Self { is_planar, ..self }
    }

    pub(crate) fn resolve(&self, kernel: &Kernel, wrt: &[usize]) -> Result<PerItem> {
        if self.count == Some(0) {
            return Err(Error::usage("there must be at least one item"));
        }
        let position = |key: &Key| match key.find(kernel.parameters())? {
            input if wrt.contains(&input.position) => Ok(input.position),
            other => Err(Error::usage(format!("`{other}` is shared, but is not in `wrt`"))),
        };
        let shared = self.shared.iter().map(position).collect::<Result<_>>()?;
        Ok(PerItem { shared, is_planar: self.is_planar })
    }
}
