//! Data on the host, laid out as a kernel's parameter.

use half::f16;
use kerngrad::{Layout, Scalar};
use npyz::{DType, Field};

#[derive(Clone, Debug)]
pub struct Array {
    pub dtype: DType,
    pub shape: Vec<u64>,
    /// Whole elements of the parameter. A by-value 3-vector has padding beyond its shape.
    pub bytes: Vec<u8>,
}

impl Array {
    /// `count` elements, or one without an axis of its own. Nothing if memory cannot hold them.
    pub fn zeros(layout: &Layout, count: Option<usize>) -> Option<Self> {
        let size = layout.size().checked_mul(count.unwrap_or(1))?;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).ok()?;
        bytes.resize(size, 0);
        let mut shape = Vec::from_iter(count.map(|count| count as u64));
        let Some(scalar) = layout.scalar() else {
            return Some(Self { dtype: record_dtype(layout), shape, bytes });
        };
        let lanes = count.map_or(layout.numbers().count(), |_| layout.size() / scalar.size());
        shape.extend((lanes > 1).then_some(lanes as u64));
        Some(Self { dtype: plain_dtype(scalar), shape, bytes })
    }

    pub fn plain(scalar: Scalar, shape: &[usize], bytes: Vec<u8>) -> Self {
        Self {
            dtype: plain_dtype(scalar),
            shape: shape.iter().map(|&it| it as u64).collect(),
            bytes,
        }
    }

    /// So many copies along a new leading axis. A by-value argument's padding then shows.
    pub fn stacked(&self, layout: &Layout, count: usize) -> Self {
        let items = self.shape.iter().product::<u64>() as usize;
        let is_padded = self.dtype.num_bytes().is_none_or(|size| size * items < self.bytes.len());
        let one = Self::zeros(layout, Some(1)).filter(|_| is_padded);
        let (dtype, shape) = match &one {
            Some(one) => (&one.dtype, &one.shape[1..]),
            None => (&self.dtype, &self.shape[..]),
        };
        let shape = [&[count as u64], shape].concat();
        Self { dtype: dtype.clone(), shape, bytes: self.bytes.repeat(count) }
    }

    /// Zeros of the same shape for a derivative, given the layouts of this array and of that one.
    pub fn shadow(&self, own: &Layout, shadow: &Layout) -> Self {
        let widened = shadow.scalar().filter(|_| own != shadow);
        Self {
            dtype: widened.map_or_else(|| self.dtype.clone(), plain_dtype),
            shape: self.shape.clone(),
            bytes: vec![0; self.len(own) * shadow.size()],
        }
    }

    pub fn len(&self, layout: &Layout) -> usize {
        self.bytes.len().checked_div(layout.size()).unwrap_or(0)
    }

    /// The place of every number, padding aside.
    pub fn slots(&self, layout: &Layout) -> Vec<Slot> {
        let (numbers, size) = (Vec::from_iter(layout.numbers()), layout.size());
        let of_element = |index| {
            numbers
                .iter()
                .map(move |&(offset, scalar)| Slot { offset: index * size + offset, scalar })
        };
        (0..self.len(layout)).flat_map(of_element).collect()
    }

    /// The place of every floating-point number.
    pub fn floats(&self, layout: &Layout) -> Vec<Slot> {
        self.slots(layout).into_iter().filter(|slot| slot.scalar.is_float()).collect()
    }
}

/// One number in an array's bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub offset: usize,
    pub scalar: Scalar,
}

impl Slot {
    pub fn get(self, bytes: &[u8]) -> f64 {
        let bits = self.bits(bytes);
        match self.scalar {
            Scalar::F16 => f16::from_bits(bits as u16).into(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            Scalar::F64 => f64::from_bits(bits),
            _ => self.integer(bytes) as f64,
        }
    }

    pub fn integer(self, bytes: &[u8]) -> i128 {
        let (bits, unused) = (self.bits(bytes), 64 - 8 * self.scalar.size());
        if is_unsigned(self.scalar) {
            bits.into()
        } else {
            ((bits << unused) as i64 >> unused).into()
        }
    }

    fn bits(self, bytes: &[u8]) -> u64 {
        let mut word = [0; 8];
        word[..self.scalar.size()].copy_from_slice(&bytes[self.span()]);
        u64::from_le_bytes(word)
    }

    pub fn set(self, bytes: &mut [u8], value: f64) {
        let bits = match self.scalar {
            Scalar::F16 => f16::from_f64(value).to_bits().into(),
            Scalar::F32 => (value as f32).to_bits().into(),
            Scalar::F64 => value.to_bits(),
            _ => value as i64 as u64,
        };
        self.set_bits(bytes, bits);
    }

    pub fn set_bits(self, bytes: &mut [u8], bits: u64) {
        bytes[self.span()].copy_from_slice(&bits.to_le_bytes()[..self.scalar.size()]);
    }

    fn span(self) -> std::ops::Range<usize> {
        self.offset..self.offset + self.scalar.size()
    }
}

pub fn is_unsigned(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::U8 | Scalar::U16 | Scalar::U32 | Scalar::U64)
}

pub fn integer_range(scalar: Scalar) -> std::ops::RangeInclusive<i128> {
    let count = 1_i128 << (8 * scalar.size());
    if is_unsigned(scalar) { 0..=count - 1 } else { -count / 2..=count / 2 - 1 }
}

fn dtype_of(kind: char, size: usize) -> DType {
    let order = if size == 1 || kind == 'V' { '|' } else { '<' };
    DType::Plain(format!("{order}{kind}{size}").parse().expect("NumPy has every such type"))
}

fn plain_dtype(scalar: Scalar) -> DType {
    let integer = if is_unsigned(scalar) { 'u' } else { 'i' };
    dtype_of(if scalar.is_float() { 'f' } else { integer }, scalar.size())
}

/// One field for each number of a struct. NumPy takes a field without a name as padding.
fn record_dtype(layout: &Layout) -> DType {
    let padding = |size| Field { name: String::new(), dtype: dtype_of('V', size) };
    let (mut fields, mut end) = (Vec::new(), 0);
    for (index, (offset, scalar)) in layout.numbers().enumerate() {
        fields.extend((offset > end).then(|| padding(offset - end)));
        fields.push(Field { name: format!("f{index}"), dtype: plain_dtype(scalar) });
        end = offset + scalar.size();
    }
    fields.extend((layout.size() > end).then(|| padding(layout.size() - end)));
    DType::Record(fields)
}
