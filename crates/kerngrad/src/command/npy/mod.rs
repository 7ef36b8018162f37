//! NumPy's `.npy` and `.npz` files.

mod archive;
mod fit;
mod order;

use std::io;

pub use fit::fit;
use kerngrad::Scalar;
use npyz::{DType, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};

use crate::command::array::Array;

/// Whether a VALUE stands for a file, or for one array of an archive.
pub fn is_file(text: &str) -> bool {
    let (path, _) = archive::split(text);
    let is_ours = |ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    ["npy", "npz"].into_iter().any(is_ours) || (text.parse::<f64>().is_err() && path.exists())
}

/// The array that a VALUE stands for, little-endian and in C order. If it names a whole archive,
/// that is the first of `keys` in it, or else its only array.
pub fn read(text: &str, keys: &[String]) -> Result<Array, String> {
    let (path, key) = archive::split(text);
    let file = std::fs::read(path).map_err(|cause| format!("it cannot be read: {cause}"))?;
    if key.is_some() || archive::is_archive(&file) {
        return decode(archive::extract(&file, key, keys)?);
    }
    decode(file)
}

fn decode(mut file: Vec<u8>) -> Result<Array, String> {
    let mut data = file.as_slice();
    let header = NpyHeader::from_reader(&mut data)
        .map_err(|cause| format!("it is not an .npy file of numbers: {cause}"))?;
    let (dtype, shape) = (header.dtype(), header.shape().to_vec());
    if data_size(&dtype, &shape) != Some(data.len()) {
        return Err(format!("its {} bytes of data do not fill its shape {shape:?}", data.len()));
    }
    file.drain(..file.len() - data.len());
    let mut array = Array { dtype, shape, bytes: file };
    order::make_little_endian(&mut array);
    if header.order() == Order::Fortran {
        order::make_row_major(&mut array);
    }
    Ok(array)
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

/// The type of an array's items, if they are plain numbers.
pub fn item_scalar(array: &Array) -> Option<Scalar> {
    if let DType::Plain(ty) = &array.dtype { scalar_of(ty) } else { None }
}

/// The offset and type of each plain part of one item.
fn parts(dtype: &DType) -> Vec<(usize, &TypeStr)> {
    fn add<'d>(dtype: &'d DType, end: &mut usize, parts: &mut Vec<(usize, &'d TypeStr)>) {
        match dtype {
            _ if dtype.num_bytes().unwrap_or(0) == 0 => {}
            DType::Plain(ty) => {
                parts.push((*end, ty));
                *end += ty.num_bytes().unwrap_or(0);
            }
            DType::Array(count, item) => (0..*count).for_each(|_| add(item, end, parts)),
            DType::Record(fields) => fields.iter().for_each(|it| add(&it.dtype, end, parts)),
        }
    }
    let mut parts = Vec::new();
    add(dtype, &mut 0, &mut parts);
    parts
}

fn scalar_of(ty: &TypeStr) -> Option<Scalar> {
    use {Scalar::*, TypeChar::*};
    let candidates: &[Scalar] = match ty.type_char() {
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
