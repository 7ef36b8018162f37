//! Runs a call for each item of a batch, on the batch's own memory.
//!
//! Every array has the batch's axes first. An operand with one entry along such an axis is shared
//! by the items along it. Without such axes there is one item.

use std::ffi::c_void;

use kerngrad::Queue;

use super::request::{Array, Request};
use crate::error::{Error, Result};
use crate::prepared::Prepared;

/// # Safety
///
/// The arrays must be in the queue's memory until it has done the work, and the kernels must keep
/// the contract of [`kerngrad::Kernel::launch`].
pub unsafe fn run(request: &Request<'_>, prepared: &Prepared, queue: &Queue) -> Result<()> {
    prepared.check_counts(request.operands.len(), request.results.len())?;
    let misfit = || Error::internal(format!("the arrays do not fit `{}`", request.name));
    let Some(first) = request.results.first() else { return Ok(()) };
    let batch = first.shape.get(..request.batch_axes).ok_or_else(misfit)?;
    let arrays = request.operands.iter().chain(&request.results);
    let items =
        arrays.zip(prepared.ports()).map(|(array, port)| Items::new(array, batch, port.bytes));
    let items = items.collect::<Option<Vec<_>>>().ok_or_else(misfit)?;
    (0..batch.iter().product()).try_for_each(|number| {
        let pointers = Vec::from_iter(items.iter().map(|it| it.get(batch, number)));
        let (operands, results) = pointers.split_at(request.operands.len());
        // SAFETY: each pointer is to an item of its port's size. The rest is passed on.
        unsafe { prepared.run_at(queue, operands, results) }
    })
}

/// One array, as items of equal size.
struct Items<'a> {
    start: *mut c_void,
    extents: &'a [i64],
    bytes: usize,
}

impl<'a> Items<'a> {
    fn new(array: &Array<'a>, batch: &[i64], bytes: usize) -> Option<Self> {
        let (extents, shape) = array.shape.split_at_checked(batch.len())?;
        let fits = extents.iter().zip(batch).all(|(&own, &whole)| own == 1 || own == whole)
            && shape.iter().product::<i64>() as usize * array.number_bytes == bytes;
        fits.then_some(Self { start: array.data, extents, bytes })
    }

    /// The memory for the batch's item of this number.
    fn get(&self, batch: &[i64], number: i64) -> *mut c_void {
        let (mut rest, mut index, mut stride) = (number, 0, 1);
        for (own, whole) in self.extents.iter().zip(batch).rev() {
            index += rest % whole % own * stride;
            (rest, stride) = (rest / whole, stride * own);
        }
        self.start.wrapping_byte_add(index as usize * self.bytes)
    }
}
