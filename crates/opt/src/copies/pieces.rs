//! Describes a range of bytes as the numbers and pointers that a layout puts there.

use kerngrad_ir::{Field, Function, Layout, ParamKind, Scalar, Type, Value};

use crate::query::gcd;

/// Longer arrays become loops.
const MAX_UNROLLED_ELEMENTS: u64 = 16;
const MAX_UNROLLED_BYTES: u64 = 1024;

/// A part of the range, at an offset in bytes from its start.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Piece {
    Value { offset: u64, ty: Type, is_padding: bool },
    Repeat { offset: u64, count: u64, stride: u64, pieces: Vec<Piece> },
}

impl Piece {
    pub fn has_float(&self) -> bool {
        match self {
            Self::Value { ty, .. } => ty.is_float(),
            Self::Repeat { pieces, .. } => pieces.iter().any(Self::has_float),
        }
    }
}

/// A place in memory of known layout. Run-time indices are taken to move it by whole elements.
pub(super) struct Position<'f> {
    /// The memory holds any number of these.
    element: &'f Layout,
    offset: u64,
    pub is_buffer: bool,
}

impl<'f> Position<'f> {
    pub fn of(f: &'f Function, pointer: Value) -> Option<Self> {
        let address = f.address(pointer);
        let element = f.root_layout(address.root).filter(|layout| layout.size() > 0)?;
        let kind = f.param_index(address.root).map(|index| &f.params[index].kind);
        let offset = address.constant.rem_euclid(i64::try_from(element.size()).ok()?) as u64;
        Some(Self { element, offset, is_buffer: matches!(kind, Some(ParamKind::Buffer { .. })) })
    }

    /// Pieces that cover exactly the next `bytes` bytes.
    pub fn pieces(&self, bytes: u64) -> Vec<Piece> {
        let mut cutter = Cutter::default();
        cutter.array(self.element, self.offset, self.offset.saturating_add(bytes));
        cutter.pieces
    }

    /// The size of what repeats from here, for a length known only as a multiple of `divisor`.
    pub fn period(&self, divisor: u64) -> u64 {
        let (mut layout, mut offset) = (self.element, self.offset);
        loop {
            let is_whole = offset == 0 && divisor.is_multiple_of(layout.size());
            (layout, offset) = match layout {
                Layout::Array(element, _) if element.size() > 0 => {
                    (&**element, offset % element.size())
                }
                _ if is_whole => return layout.size(),
                Layout::Struct(fields) => {
                    let holds = |field: &&Field| {
                        (field.offset..field.offset + field.layout.size()).contains(&offset)
                    };
                    let Some(field) = fields.fields.iter().find(holds) else { return 1 };
                    (&field.layout, offset - field.offset)
                }
                Layout::Number { scalar, .. } => return scalar.bytes(),
                _ => return layout.size().max(1),
            };
        }
    }
}

/// Each method appends the pieces for the bytes `from..to` of what it is given.
#[derive(Default)]
struct Cutter {
    pieces: Vec<Piece>,
    covered: u64,
    in_union: bool,
}

impl Cutter {
    fn push(&mut self, ty: Type, is_padding: bool) {
        self.pieces.push(Piece::Value { offset: self.covered, ty, is_padding });
        self.covered += ty.bytes();
    }

    fn layout(&mut self, layout: &Layout, from: u64, to: u64) {
        match layout {
            _ if from >= to => {}
            Layout::Array(element, _) => self.array(element, from, to),
            &Layout::Pointer(space) if to - from == 8 => self.push(Type::Pointer(space), false),
            Layout::Pointer(_) => self.raw(from, to, false),
            &Layout::Number { scalar, lanes, .. } => self.number(scalar, lanes, from, to),
            Layout::Struct(layout) => {
                let outer = self.in_union;
                self.in_union |= layout.is_union;
                let mut at = from;
                for field in &layout.fields {
                    let [start, end] =
                        [0, field.layout.size()].map(|by| (field.offset + by).clamp(at, to));
                    self.raw(at, start, !self.in_union);
                    if start < end {
                        self.layout(&field.layout, start - field.offset, end - field.offset);
                    }
                    at = end;
                }
                self.raw(at, to, !self.in_union);
                self.in_union = outer;
            }
        }
    }

    fn number(&mut self, scalar: Scalar, lanes: u8, from: u64, to: u64) {
        let ty = Type::Number(scalar, lanes);
        if from == 0 && to >= ty.bytes() {
            self.push(ty, false);
            // The fourth lane of a three-lane vector is padding of the lanes' own type.
            if to == ty.bytes() + scalar.bytes() {
                self.push(scalar.into(), !self.in_union);
            } else {
                self.raw(ty.bytes(), to, !self.in_union);
            }
        } else if lanes > 1 {
            self.array(&Layout::of(scalar.into()), from, to);
        } else {
            self.raw(from, to, false);
        }
    }

    fn array(&mut self, element: &Layout, from: u64, to: u64) {
        let stride = element.size();
        let first = from.next_multiple_of(stride).min(to);
        self.layout(element, from % stride, from % stride + (first - from));
        let count = (to - first) / stride;
        if count > MAX_UNROLLED_ELEMENTS || (count > 1 && count * stride > MAX_UNROLLED_BYTES) {
            let mut one = Self { in_union: self.in_union, ..Self::default() };
            one.layout(element, 0, stride);
            self.pieces.push(Piece::Repeat {
                offset: self.covered,
                count,
                stride,
                pieces: one.pieces,
            });
            self.covered += count * stride;
        } else {
            (0..count).for_each(|_| self.layout(element, 0, stride));
        }
        self.layout(element, 0, (to - first) % stride);
    }

    /// Bytes that the layout says nothing about.
    fn raw(&mut self, from: u64, to: u64, is_padding: bool) {
        let unit = Scalar::int_of(8 * gcd(gcd(4, from), to) as u32).unwrap_or(Scalar::I8);
        let count = to.saturating_sub(from) / unit.bytes();
        if count > MAX_UNROLLED_ELEMENTS {
            let pieces = vec![Piece::Value { offset: 0, ty: unit.into(), is_padding }];
            self.pieces.push(Piece::Repeat {
                offset: self.covered,
                count,
                stride: unit.bytes(),
                pieces,
            });
            self.covered += to - from;
        } else {
            (0..count).for_each(|_| self.push(unit.into(), is_padding));
        }
    }
}
