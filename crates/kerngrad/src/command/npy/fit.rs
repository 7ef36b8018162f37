//! Whether an array's numbers are those of a parameter, and their conversion if only the sizes differ.

use kerngrad::{Layout, Scalar};
use npyz::{DType, TypeChar};

use super::{describe, item_scalar, parts, scalar_of};
use crate::command::array::{Array, Slot, integer_range};
use crate::command::output;

/// The array with items that can stand for elements of `layout`. A conversion is announced, as that
/// of `subject`.
pub fn fit(array: Array, layout: &Layout, subject: &str) -> Result<Array, String> {
    let fits = match &array.dtype {
        DType::Plain(ty) => scalar_of(ty).is_some_and(|scalar| layout.admits(scalar)),
        dtype => dtype.num_bytes() == Some(layout.size()) && fields_fit(dtype, layout),
    };
    if fits {
        return Ok(array);
    }
    let found = describe(&array.dtype);
    let Some(item) = item_for(&array, layout) else {
        let expected = Array::zeros(layout, Some(0)).map(|array| array.dtype);
        let expected = expected.map_or_else(|| layout.to_string(), |dtype| describe(&dtype));
        return Err(format!("its dtype is {found}, and `{layout}` needs {expected}"));
    };
    // A struct does not tell which of its integers are unsigned.
    let converted = convert(&array, &item, layout.scalar().is_none())?;
    let due = if item == *layout && layout.scalar().is_none() {
        format!("`{layout}`")
    } else {
        describe(&converted.dtype)
    };
    output::warn(&format!("warning: {subject} is {found}, and is converted to {due}"));
    Ok(converted)
}

/// Whether each number of the layout is in a field of its type.
fn fields_fit(dtype: &DType, layout: &Layout) -> bool {
    layout.numbers().all(|(offset, scalar)| holds(dtype, Slot { offset, scalar }))
}

fn holds(dtype: &DType, mut slot: Slot) -> bool {
    let size = |dtype: &DType| dtype.num_bytes().unwrap_or(0);
    match dtype {
        DType::Plain(ty) if ty.type_char() == TypeChar::RawData => !slot.scalar.is_float(),
        DType::Plain(ty) => {
            slot.offset == 0 && scalar_of(ty).is_some_and(|it| it.fits(slot.scalar))
        }
        DType::Array(_, item) => holds(item, Slot { offset: slot.offset % size(item), ..slot }),
        DType::Record(fields) => {
            for field in fields {
                match slot.offset.checked_sub(size(&field.dtype)) {
                    Some(rest) => slot.offset = rest,
                    None => return holds(&field.dtype, slot),
                }
            }
            false
        }
    }
}

/// The numbers of one item.
fn numbers(dtype: &DType) -> Option<Vec<Slot>> {
    let filled = parts(dtype).into_iter().filter(|(_, ty)| ty.type_char() != TypeChar::RawData);
    filled.map(|(offset, ty)| Some(Slot { offset, scalar: scalar_of(ty)? })).collect()
}

/// What each item becomes: a number, or a whole element. Floats stay floats, and integers integers.
fn item_for(array: &Array, layout: &Layout) -> Option<Layout> {
    let due = Vec::from_iter(layout.numbers().map(|(_, scalar)| scalar));
    let Some(own) = item_scalar(array) else {
        let own = (!array.bytes.is_empty()).then(|| numbers(&array.dtype))??;
        let is_alike =
            own.iter().map(|it| it.scalar.is_float()).eq(due.iter().map(|it| it.is_float()));
        return (is_alike && !due.is_empty()).then(|| layout.clone());
    };
    let &first = due.first().filter(|&first| due.iter().all(|other| other == first))?;
    (own.is_float() == first.is_float()).then(|| first.into())
}

fn convert(array: &Array, item: &Layout, takes_either_sign: bool) -> Result<Array, String> {
    let size = array.dtype.num_bytes().unwrap_or(0).max(1);
    let zeros = Array::zeros(item, Some(array.bytes.len() / size));
    let mut converted = zeros.ok_or("it does not fit in memory")?;
    converted.shape.splice(..1, array.shape.iter().copied());
    let own = numbers(&array.dtype).unwrap_or_default();
    let due = item.numbers().map(|(offset, scalar)| Slot { offset, scalar });
    let pairs = Vec::from_iter(own.into_iter().zip(due));
    let items = array.bytes.chunks(size).zip(converted.bytes.chunks_mut(item.size()));
    for (index, (old, new)) in items.enumerate() {
        let unfit = |value: &dyn std::fmt::Debug, scalar: Scalar| {
            Err(format!("its item {index} holds {value:?}, which does not fit in `{scalar}`"))
        };
        for &(from, to) in &pairs {
            if from.scalar.is_float() {
                let value = from.get(old);
                to.set(new, value);
                if to.get(new).is_finite() != value.is_finite() {
                    return unfit(&value, to.scalar);
                }
            } else {
                let (value, range) = (from.integer(old), integer_range(to.scalar));
                let is_unsigned = takes_either_sign && range.contains(&(value / 2)) && value > 0;
                if !range.contains(&value) && !is_unsigned {
                    return unfit(&value, to.scalar);
                }
                to.set_bits(new, value as u64);
            }
        }
    }
    Ok(converted)
}
