//! What a site kernel takes: fields, captured numbers, and facts about its lattice.

use kerngrad_ir::{Function, Layout, Param, ParamKind, Scalar, Space, Type, Value};

use crate::element::Shape;

/// The bytes of parameters that every OpenCL device takes. CUDA's limit is four times that.
const MAX_BYTES: usize = 1024;
/// The most facts that a kernel can ask for.
const FACTS: usize = 11;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    /// Every component is stored at every site, and none is loaded before.
    Write,
    ReadWrite,
}

/// A field, by its position in a [`Signature`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    Input(usize),
    Output(usize),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    pub inputs: Vec<(String, Shape)>,
    pub outputs: Vec<(String, Shape, Access)>,
    pub scalars: Vec<(String, Type)>,
}

impl Signature {
    /// Whether the scalars are too many to pass by value, and come as the words of one buffer.
    pub(super) fn has_table(&self) -> bool {
        let parameters = self.inputs.len() + self.outputs.len() + self.scalars.len() + FACTS;
        !self.scalars.is_empty() && parameters * size_of::<u64>() > MAX_BYTES
    }

    pub(super) fn declare(&self, f: &mut Function) -> Vec<Value> {
        let inputs = self.inputs.iter().map(|(name, shape)| (name, shape, true));
        let outputs = self.outputs.iter().map(|(name, shape, _)| (name, shape, false));
        for (name, shape, is_const) in inputs.chain(outputs) {
            buffer(f, name, shape.scalar, is_const);
        }
        if self.has_table() {
            buffer(f, "site_arguments", Scalar::I64, true);
        } else {
            for (name, ty) in &self.scalars {
                number(f, name, *ty);
            }
        }
        f.param_values().to_vec()
    }
}

/// A parameter that describes the lattice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fact {
    /// The blocks that this launch covers.
    Blocks,
    BlockCount,
    Sites,
    Extent(usize),
    Coordinates,
    /// As in [`Stencil`](super::stencil::Stencil).
    Links,
    LinkCount,
    Patterns,
}

impl Fact {
    pub fn declare(self, f: &mut Function) -> Value {
        let mut table = |name| buffer(f, name, Scalar::I32, true);
        match self {
            Self::Blocks => table("site_blocks"),
            Self::Coordinates => table("site_coordinates"),
            Self::Links => table("site_links"),
            Self::Patterns => table("site_patterns"),
            Self::BlockCount => number(f, "site_block_count", Type::I32),
            Self::Sites => number(f, "site_count", Type::I32),
            Self::LinkCount => number(f, "site_link_count", Type::I32),
            Self::Extent(axis) => number(f, &format!("site_extent_{axis}"), Type::I32),
        }
    }
}

/// No two buffers that a site kernel gets overlap, unless both are only read.
fn buffer(f: &mut Function, name: &str, scalar: Scalar, is_const: bool) -> Value {
    let element = Layout::of(Type::Number(scalar, 1));
    let kind = ParamKind::Buffer { element, is_const, restrict: true };
    f.add_param(Param { name: name.into(), kind }, Type::Pointer(Space::Global))
}

fn number(f: &mut Function, name: &str, ty: Type) -> Value {
    f.add_param(Param { name: name.into(), kind: ParamKind::Value { unsigned: false } }, ty)
}
