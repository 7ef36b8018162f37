//! The private arrays in which derivatives of a [map](super::map) take and give their numbers.

use kerngrad_ir::*;

use crate::custom::converted;
use crate::interface::add_buffer;

/// Starts the body with a comment that gives the sizes of its arrays.
pub fn begin<'f>(f: &'f mut Function, sizes: &str) -> Builder<'f> {
    let mut b = Builder::new(f, f.body);
    b.comment(sizes);
    b
}

/// Adds a parameter for an array of `element`, and reads it as numbers of these types.
pub fn read_array(b: &mut Builder, name: &str, element: Type, types: &[Type]) -> Vec<Value> {
    let array = add_buffer(b.f, name, Space::Private, Layout::of(element), true);
    let read = |(index, &ty): (i64, &Type)| {
        let place = b.offset_bytes(array, index * element.bytes() as i64);
        let value = b.load(place, element);
        converted(b, value, ty)
    };
    (0..).zip(types).map(read).collect()
}

/// Adds a parameter for an array of `element`, and fills it.
pub fn write_array(b: &mut Builder, name: &str, element: Type, values: &[Value]) {
    let array = add_buffer(b.f, name, Space::Private, Layout::of(element), false);
    for (index, &value) in (0..).zip(values) {
        let place = b.offset_bytes(array, index * element.bytes() as i64);
        let value = converted(b, value, element);
        b.store(place, value);
    }
}

/// The entries of a matrix row by row, given its columns.
pub fn by_rows<T: Copy>(columns: &[Vec<T>]) -> Vec<T> {
    let rows = 0..columns.first().map_or(0, Vec::len);
    rows.flat_map(|row| columns.iter().map(move |column| column[row])).collect()
}
