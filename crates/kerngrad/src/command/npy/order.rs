//! The order of a number's bytes, and of an array's items.

use npyz::{DType, Endianness, TypeStr};

use super::{parts, scalar_of};
use crate::command::array::Array;

pub fn make_little_endian(array: &mut Array) {
    // An empty array's dtype may be of any size.
    let parts = if array.bytes.is_empty() { Vec::new() } else { parts(&array.dtype) };
    let swapped = parts.into_iter().filter(|(_, ty)| is_swapped(ty));
    let spans = Vec::from_iter(swapped.map(|(at, ty)| at..at + ty.size_field() as usize));
    if let Some(size) = array.dtype.num_bytes().filter(|_| !spans.is_empty()) {
        for item in array.bytes.chunks_mut(size) {
            spans.iter().for_each(|span| item[span.clone()].reverse());
        }
    }
    relabel(&mut array.dtype);
}

fn is_swapped(ty: &TypeStr) -> bool {
    ty.endianness() == Endianness::Big && scalar_of(ty).is_some()
}

fn relabel(dtype: &mut DType) {
    match dtype {
        DType::Plain(ty) if is_swapped(ty) => {
            *ty = ty.to_string().replace('>', "<").parse().expect("a number has either order");
        }
        DType::Plain(_) => {}
        DType::Array(_, item) => relabel(item),
        DType::Record(fields) => fields.iter_mut().for_each(|field| relabel(&mut field.dtype)),
    }
}

/// Rearranges items that are in Fortran's order, so that each keeps its indices.
pub fn make_row_major(array: &mut Array) {
    let Some(size) = array.dtype.num_bytes().filter(|_| !array.bytes.is_empty()) else { return };
    let extents = array.shape.iter().map(|&extent| extent as usize).filter(|&extent| extent > 1);
    let extents = Vec::from_iter(extents);
    let mut bytes = vec![0; array.bytes.len()];
    for (column_major, item) in array.bytes.chunks(size).enumerate() {
        let step = |(rest, row_major), &extent| (rest / extent, row_major * extent + rest % extent);
        let (_, row_major): (usize, usize) = extents.iter().fold((column_major, 0), step);
        bytes[row_major * size..][..size].copy_from_slice(item);
    }
    array.bytes = bytes;
}
