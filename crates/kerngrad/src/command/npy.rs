//! NumPy's `.npy` files, and whether one fits a parameter.

use std::io;
use std::path::Path;

use kerngrad::{Layout, Scalar};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};

use crate::command::array::{Array, Slot};

pub fn read(path: &Path) -> Result<Array, String> {
    let file = std::fs::read(path).map_err(|cause| format!("it cannot be read: {cause}"))?;
    let mut data = file.as_slice();
    let header = NpyHeader::from_reader(&mut data)
        .map_err(|cause| format!("it is not an .npy file: {cause}"))?;
    let (dtype, shape) = (header.dtype(), header.shape().to_vec());
    if header.order() == Order::Fortran && shape.iter().filter(|&&extent| extent > 1).count() > 1 {
        return Err("it is in Fortran order; save `numpy.ascontiguousarray` of it".into());
    }
    if data_size(&dtype, &shape) != Some(data.len()) {
        return Err(format!("its {} bytes of data do not fill its shape {shape:?}", data.len()));
    }
    Ok(Array { dtype, shape, bytes: data.to_vec() })
}

fn data_size(dtype: &DType, shape: &[u64]) -> Option<usize> {
    shape.iter().try_fold(dtype.num_bytes()?, |size, &n| size.checked_mul(n.try_into().ok()?))
}

pub fn encode(Array { dtype, shape, bytes }: &Array) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let options = npyz::WriteOptions::<Item>::new().dtype(dtype.clone()).shape(shape);
    let mut writer = options.writer(&mut file).begin_nd()?;
    let data = &bytes[..data_size(dtype, shape).unwrap_or(0)];
    for item in data.chunks(dtype.num_bytes().unwrap_or(1).max(1)) {
        writer.push(&Item(item))?;
    }
    writer.finish()?;
    Ok(file)
}

/// An item of any dtype, already laid out.
struct Item<'a>(&'a [u8]);

impl npyz::Serialize for Item<'_> {
    type TypeWriter = Self;

    fn writer(_: &DType) -> Result<Self, npyz::DTypeError> {
        Ok(Self(&[]))
    }
}

impl npyz::TypeWrite for Item<'_> {
    type Value = Self;

    fn write_one<W: io::Write>(&self, mut writer: W, item: &Self) -> io::Result<()> {
        writer.write_all(item.0)
    }
}

/// Checks that the array's items can stand for elements of `layout`, or says why not.
pub fn check_dtype(array: &Array, layout: &Layout) -> Result<(), String> {
    let fits = match &array.dtype {
        DType::Plain(ty) => scalar_of(ty).is_some_and(|scalar| layout.admits(scalar)),
        dtype => dtype.num_bytes() == Some(layout.size()) && fields_fit(dtype, layout),
    };
    if fits {
        return Ok(());
    }
    let expected = Array::zeros(layout, Some(0)).map(|array| array.dtype);
    let expected = expected.map_or_else(|| layout.to_string(), |dtype| describe(&dtype));
    Err(format!("its dtype is {}, and `{layout}` needs {expected}", describe(&array.dtype)))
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

pub fn scalar_of(ty: &TypeStr) -> Option<Scalar> {
    use {Scalar::*, TypeChar::*};
    let candidates: &[Scalar] = match ty.type_char() {
        _ if ty.endianness() == Endianness::Big && ty.size_field() > 1 => &[],
        Float => &[F16, F32, F64],
        Int => &[I8, I16, I32, I64],
        Uint | Bool => &[U8, U16, U32, U64],
        _ => &[],
    };
    candidates.iter().copied().find(|scalar| scalar.size() as u64 == ty.size_field())
}

/// NumPy's name for a type of number, and otherwise the header's text.
pub fn describe(dtype: &DType) -> String {
    let DType::Plain(ty) = dtype else { return dtype.descr() };
    let kind = match ty.type_char() {
        _ if scalar_of(ty).is_none() => return dtype.descr(),
        TypeChar::Float => "float",
        TypeChar::Int => "int",
        _ => "uint",
    };
    format!("{kind}{}", 8 * ty.size_field())
}
