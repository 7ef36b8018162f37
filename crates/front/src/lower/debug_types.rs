//! The source's own types, from debug information: unlike LLVM's they know signs, unions, and what
//! a pointer points to.

use std::sync::Arc;

use kerngrad_ir::{Field, ImageAccess, ImageShape, Layout, Scalar, Space, StructLayout, Type};
use rustc_hash::FxHashMap;

use super::types::{MAX_LAYOUT_DEPTH, space};
use crate::clang::HEADER_PREFIX;
use crate::llvm::{Machine, Metadata, MetadataId, Node, unescape};

const MAX_ALIASES: usize = 256;

pub struct DebugTypes<'a> {
    metadata: &'a Metadata<'a>,
    machine: Machine,
    layouts: FxHashMap<MetadataId, Option<Layout>>,
}

/// A data member or a base class.
pub struct Member<'a> {
    /// `None` for a base class or an anonymous member.
    pub name: Option<&'a str>,
    pub offset: u64,
    pub ty: Option<MetadataId>,
}

/// A type with its typedefs and qualifiers peeled off.
pub struct Bare<'a> {
    /// `None` for `void`.
    node: Option<Node<'a>>,
    pub is_const: bool,
    pub restrict: bool,
    /// The innermost typedef's name.
    alias: Option<&'a str>,
}

impl Bare<'_> {
    /// Whether it is known to be something other than a pointer.
    pub fn is_object(&self) -> bool {
        self.node.as_ref().is_some_and(|node| !is_pointer(node))
    }
}

impl<'a> DebugTypes<'a> {
    pub fn new(metadata: &'a Metadata<'a>, machine: Machine) -> Self {
        Self { metadata, machine, layouts: FxHashMap::default() }
    }

    pub fn bare(&self, id: Option<MetadataId>) -> Bare<'a> {
        let node = id.and_then(|id| self.metadata.node(id));
        let mut bare = Bare { node, is_const: false, restrict: false, alias: None };
        for _ in 0..MAX_ALIASES {
            let Some(node) = &bare.node else { break };
            match tag(node) {
                "typedef" => bare.alias = node.text("name"),
                "const_type" => bare.is_const = true,
                "restrict_type" => bare.restrict = true,
                "volatile_type" | "atomic_type" | "enumeration_type" => {}
                _ => break,
            }
            bare.node = self.metadata.child(node, "baseType");
        }
        bare
    }

    /// What the pointer type `id` points to; `None` for `void`.
    pub fn pointee(&self, id: Option<MetadataId>) -> Option<MetadataId> {
        self.bare(id).node.filter(is_pointer)?.reference("baseType")
    }

    /// Whether an object of this type, or each element of it, is `const`.
    pub fn is_read_only(&self, id: Option<MetadataId>) -> bool {
        let types = std::iter::successors(id, |&id| self.element(Some(id)));
        types.take(MAX_ALIASES).any(|id| self.bare(Some(id)).is_const)
    }

    /// The type of an array's elements.
    pub fn element(&self, id: Option<MetadataId>) -> Option<MetadataId> {
        self.bare(id).node.filter(|node| tag(node) == "array_type")?.reference("baseType")
    }

    /// What each object of a struct or class holds, or nothing if it has bit-fields.
    pub fn members(&self, id: Option<MetadataId>) -> Vec<Member<'a>> {
        let nodes = self.bare(id).node.map(|node| self.member_nodes(&node));
        let nodes = nodes.filter(|nodes| !nodes.iter().any(is_bit_field)).unwrap_or_default();
        let member = |node: Node<'a>| Member {
            name: node.text("name"),
            offset: bytes(&node, "offset").unwrap_or(0),
            ty: node.reference("baseType"),
        };
        nodes.into_iter().map(member).collect()
    }

    fn member_nodes(&self, record: &Node) -> Vec<Node<'a>> {
        let mut nodes = self.metadata.children(record, "elements");
        nodes.retain(|node| {
            matches!(tag(node), "member" | "inheritance") && !node.has_flag("DIFlagStaticMember")
        });
        nodes
    }

    /// The name of one of OpenCL's opaque types, such as `image2d_ro` or `sampler`.
    pub fn handle_name(&self, id: Option<MetadataId>) -> Option<&'a str> {
        let object = self.metadata.node(self.pointee(id)?)?;
        let name = object.text("name").filter(|_| object.has_flag("DIFlagFwdDecl"))?;
        name.strip_prefix("opencl_")?.strip_suffix("_t")
    }

    /// `None` for `void` and other incomplete types.
    pub fn layout(&mut self, id: Option<MetadataId>) -> Option<Layout> {
        self.layout_at(id?, 0)
    }

    fn layout_at(&mut self, id: MetadataId, depth: u32) -> Option<Layout> {
        if !self.layouts.contains_key(&id) && depth < MAX_LAYOUT_DEPTH {
            let layout = self.describe(id, depth + 1);
            self.layouts.insert(id, layout);
        }
        self.layouts.get(&id)?.clone()
    }

    fn describe(&mut self, id: MetadataId, depth: u32) -> Option<Layout> {
        let Bare { node, alias, .. } = self.bare(Some(id));
        let node = node?;
        match tag(&node) {
            // A function counts as a pointer, so that no launch can pass the address of one.
            _ if (is_pointer(&node) || is_function(&node)) && self.machine == Machine::Nvptx => {
                Some(Layout::Pointer(Space::Generic))
            }
            "pointer_type" => match node.number("dwarfAddressSpace") {
                Some(number) => space(number).ok().map(Layout::Pointer),
                None => Some(Layout::of(Type::I64)),
            },
            "array_type" => self.array(&node, depth),
            "structure_type" | "class_type" | "union_type" => {
                let layout = self.record(&node, alias, depth)?;
                let file = self.metadata.child(&node, "file").and_then(|it| it.text("filename"));
                let is_ours = file.is_some_and(|name| name.starts_with(HEADER_PREFIX));
                is_ours.then(|| as_number(&layout)).flatten().or(Some(layout))
            }
            _ => number(&node),
        }
    }

    fn array(&mut self, node: &Node, depth: u32) -> Option<Layout> {
        let element = self.layout_at(node.reference("baseType")?, depth)?;
        let ranges = self.metadata.children(node, "elements");
        let counts: Vec<u64> =
            ranges.iter().map(|range| range.number("count").unwrap_or(0)).collect();
        match (element, &counts[..], node.has_flag("DIFlagVector")) {
            (Layout::Number { scalar, unsigned, .. }, &[lanes @ (2 | 3 | 4 | 8 | 16)], true) => {
                Some(Layout::Number { scalar, lanes: lanes as u8, unsigned })
            }
            (element, _, false) if counts.len() < MAX_LAYOUT_DEPTH as usize => {
                Some(counts.into_iter().rfold(element, Layout::array))
            }
            _ => None,
        }
    }

    fn record(&mut self, node: &Node, alias: Option<&str>, depth: u32) -> Option<Layout> {
        let size = bytes(node, "size")?;
        let (mut fields, mut asked) = (Vec::new(), bytes(node, "align").unwrap_or(1));
        for member in self.member_nodes(node) {
            if is_bit_field(&member) {
                return None;
            }
            let layout = self.layout_at(member.reference("baseType")?, depth)?;
            // In C++ an empty struct has a byte, which it may share with its neighbour.
            if self.machine == Machine::Spir || !is_empty(&layout) {
                fields.push(Field { offset: bytes(&member, "offset").unwrap_or(0), layout });
                asked = asked.max(bytes(&member, "align").unwrap_or(1));
            }
        }
        let align = alignment(&fields, size).max(asked.next_power_of_two());
        let is_union = tag(node) == "union_type";
        if is_union {
            // Floats come first, because whether memory holds any decides whether it has a shadow.
            let rank = |field: &Field| (field.layout.has_float(), field.layout.size());
            fields = fields.into_iter().rev().max_by_key(rank).into_iter().collect();
        }
        let name = unescape(node.text("name").or(alias).unwrap_or("anonymous"));
        Some(Layout::Struct(Arc::new(StructLayout { name, size, align, fields, is_union })))
    }
}

fn tag<'a>(node: &Node<'a>) -> &'a str {
    node.text("tag").and_then(|tag| tag.strip_prefix("DW_TAG_")).unwrap_or_default()
}

fn is_pointer(node: &Node) -> bool {
    matches!(tag(node), "pointer_type" | "reference_type" | "rvalue_reference_type")
}

fn is_bit_field(member: &Node) -> bool {
    member.has_flag("DIFlagBitField")
}

fn is_function(node: &Node) -> bool {
    node.reference("types").is_some()
}

pub fn is_empty(layout: &Layout) -> bool {
    matches!(layout, Layout::Struct(layout) if layout.fields.is_empty())
}

/// The scalar or vector that a struct such as `float4` or `__half` stands for.
fn as_number(layout: &Layout) -> Option<Layout> {
    let lanes = (layout.size() == layout.align()).then(|| layout.leaves())?;
    let (first, count) = (lanes.first()?.ty, u8::try_from(lanes.len()).ok()?);
    let is_vector = lanes.iter().all(|lane| lane.ty == first) && Type::is_lane_count(count);
    let mut inner = layout;
    let number = loop {
        inner = match inner {
            Layout::Struct(layout) => &layout.fields.first()?.layout,
            Layout::Array(element, _) => element,
            &Layout::Number { scalar, unsigned, .. } => {
                break Layout::Number { scalar, lanes: count, unsigned };
            }
            Layout::Pointer(_) => return None,
        };
    };
    (is_vector && number.size() == layout.size()).then_some(number)
}

fn bytes(node: &Node, field: &str) -> Option<u64> {
    node.number(field).map(|bits: u64| bits / 8)
}

fn number(node: &Node) -> Option<Layout> {
    let (encoding, bits) = (node.text("encoding")?, node.number("size")?);
    let scalar =
        if encoding == "DW_ATE_float" { Scalar::float_of(bits) } else { Scalar::int_of(bits) };
    Some(Layout::Number { scalar: scalar?, lanes: 1, unsigned: encoding.contains("unsigned") })
}

/// Debug information does not say that a struct is packed, but its offsets give it away.
fn alignment(fields: &[Field], size: u64) -> u64 {
    let natural = fields.iter().map(|field| field.layout.align()).max().unwrap_or(1);
    let in_place = fields.iter().all(|field| field.offset.is_multiple_of(field.layout.align()));
    if in_place && size.is_multiple_of(natural) { natural } else { 1 }
}

/// The type of the handle that [`DebugTypes::handle_name`] names, if the IR has it.
pub fn handle_type(name: &str) -> Option<Type> {
    if name == "sampler" {
        return Some(Type::Sampler);
    }
    let (shape, access) = name.rsplit_once('_')?;
    let access = match access {
        "ro" => ImageAccess::Read,
        "wo" => ImageAccess::Write,
        "rw" => ImageAccess::ReadWrite,
        _ => return None,
    };
    Some(Type::Image(ImageShape::from_name(shape)?, access))
}
