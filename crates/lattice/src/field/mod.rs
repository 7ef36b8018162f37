//! Fields: an element at each site.

mod pool;
mod random;
mod raw;
mod storage;
mod view;

use std::fmt;
use std::marker::PhantomData;
use std::panic::Location;

pub(crate) use pool::Pool;
pub(crate) use raw::RawField;
pub use view::{View, ViewMut};

use crate::{Element, Lattice, Result};

/// One `T` at each site of a [`Lattice`].
///
/// A clone is a field of its own, but costs nothing until one of the two is written.
///
/// ```
/// use kerngrad_lattice::{Field, Lattice};
///
/// let lattice = Lattice::new([4, 6])?;
/// let mut height = Field::from_fn(&lattice, |[x, y, ..]| (10 * y + x) as f64)?;
/// height.set([0, 0], -1.0)?;
/// assert_eq!(height.get([3, 2])?, 23.0);
/// assert_eq!(height.read()?[..2], [-1.0, 1.0]);
/// # Ok::<(), kerngrad_lattice::Error>(())
/// ```
#[derive(Clone)]
pub struct Field<T> {
    pub(crate) raw: RawField,
    element: PhantomData<T>,
}

impl<T: Element> Field<T> {
    /// A field of zeros.
    pub fn new(lattice: &Lattice) -> Result<Self> {
        RawField::zeros(lattice, T::SHAPE).map(Self::from_raw)
    }

    /// Calls `element` on the host for the coordinates of each of this rank's
    /// [sites](Lattice::local_sites).
    pub fn from_fn(lattice: &Lattice, mut element: impl FnMut([usize; 4]) -> T) -> Result<Self> {
        let mut field = Self::new(lattice)?;
        for (place, site) in field.write()?.iter_mut().zip(lattice.local_sites()) {
            *place = element(site);
        }
        Ok(field)
    }

    pub(crate) fn from_raw(raw: RawField) -> Self {
        debug_assert_eq!(raw.shape(), T::SHAPE);
        Self { raw, element: PhantomData }
    }

    /// The lattice that it lives on.
    pub fn lattice(&self) -> &Lattice {
        self.raw.lattice()
    }

    /// The element at a site. Every rank must ask, and each gets it.
    #[track_caller]
    pub fn get(&self, site: impl AsRef<[usize]>) -> Result<T> {
        let (lattice, caller) = (self.lattice(), Location::caller());
        let site = lattice.site(site.as_ref()).map_err(|error| error.at(caller))?;
        let own = self.read()?[lattice.geometry().index(site)];
        let purpose = format!("getting {} bytes at the site {site:?} for {caller}", size_of::<T>());
        let all = lattice.ranks().gather(&purpose, bytemuck::bytes_of(&own).into())?;
        Ok(bytemuck::pod_read_unaligned(&all[lattice.geometry().owner(site)]))
    }

    /// Sets the element at a site, if this rank owns it.
    #[track_caller]
    pub fn set(&mut self, site: impl AsRef<[usize]>, element: T) -> Result<()> {
        let (lattice, caller) = (self.lattice().clone(), Location::caller());
        let site = lattice.site(site.as_ref()).map_err(|error| error.at(caller))?;
        // Every rank takes the view, so that all agree that the field was written.
        let mut view = self.read_write()?;
        if lattice.geometry().owner(site) == lattice.ranks().rank() {
            view[lattice.geometry().index(site)] = element;
        }
        Ok(())
    }
}

impl<T: Element> fmt::Debug for Field<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Field<{}> on {:?}", std::any::type_name::<T>(), self.lattice())
    }
}
