//! A rank's part of a field, in the host's memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::{cast_slice, cast_slice_mut};

use super::storage::Host;
use super::{Field, RawField};
use crate::site::Access;
use crate::{Element, Result};

/// This rank's elements of a field, as a slice in the order of
/// [`Lattice::local_sites`](crate::Lattice::local_sites).
pub struct View<'a, T> {
    host: Host,
    bytes: usize,
    field: PhantomData<&'a Field<T>>,
}

/// A [`View`] that can be written. The field has the new contents once this is dropped.
pub struct ViewMut<'a, T> {
    host: Vec<u64>,
    bytes: usize,
    field: &'a mut RawField,
    element: PhantomData<T>,
}

impl<T: Element> Field<T> {
    /// A view to read. It is copied from the device only if a loop has written the field since the
    /// last one.
    pub fn read(&self) -> Result<View<'_, T>> {
        Ok(View { host: self.raw.host()?, bytes: self.view_bytes(), field: PhantomData })
    }

    /// A view that replaces the contents. It starts as zeros, and copies nothing from the device.
    pub fn write(&mut self) -> Result<ViewMut<'_, T>> {
        self.view_mut(Access::Write)
    }

    /// A view to read and change. The next loop that reads the field copies it to the device.
    pub fn read_write(&mut self) -> Result<ViewMut<'_, T>> {
        self.view_mut(Access::ReadWrite)
    }

    fn view_mut(&mut self, access: Access) -> Result<ViewMut<'_, T>> {
        let (bytes, host) = (self.view_bytes(), self.raw.take_host(access)?);
        Ok(ViewMut { host, bytes, field: &mut self.raw, element: PhantomData })
    }

    fn view_bytes(&self) -> usize {
        self.lattice().geometry().sites() * size_of::<T>()
    }
}

fn elements<T: Element>(host: &[u64], bytes: usize) -> &[T] {
    cast_slice(&cast_slice::<_, u8>(host)[..bytes])
}

impl<T: Element> Deref for View<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        elements(&self.host, self.bytes)
    }
}

impl<T: Element> Deref for ViewMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        elements(&self.host, self.bytes)
    }
}

impl<T: Element> DerefMut for ViewMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        cast_slice_mut(&mut cast_slice_mut::<_, u8>(&mut self.host)[..self.bytes])
    }
}

impl<T> Drop for ViewMut<'_, T> {
    fn drop(&mut self) {
        self.field.set_host(Some(std::mem::take(&mut self.host).into()));
    }
}

impl<T: Element> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

impl<T: Element> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}
