//! The C types of values and of memory.

use std::sync::Arc;

use kerngrad_ir::{Constant, Layout, Scalar, Space, StructLayout, Type};

use super::Prelude;
use crate::print::identifier;

/// CUDA has no load wider than this, and passes no parameter with a larger alignment reliably.
const CPP_MAX_ALIGN: u64 = 16;

const MAY_ALIAS: &str = "__attribute__((may_alias))";

/// An IR type with the signedness that C gives it. A `half` is held as its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CType {
    pub ty: Type,
    pub unsigned: bool,
}

impl CType {
    pub fn new(ty: Type, unsigned: bool) -> Self {
        Self { ty, unsigned: unsigned && ty.is_int() }
    }

    pub const fn signed(ty: Type) -> Self {
        Self { ty, unsigned: false }
    }

    pub fn unsigned(ty: Type) -> Self {
        Self::new(ty, true)
    }

    /// Pointers and handles count as 64-bit integers.
    pub fn scalar(self) -> Scalar {
        self.ty.scalar().unwrap_or(Scalar::I64)
    }

    pub fn element(self) -> Self {
        Self { ty: self.ty.element(), ..self }
    }

    /// The unsigned integer type of the same width.
    pub fn bits(self) -> Self {
        let scalar = Scalar::int_of(self.scalar().bits()).unwrap_or(Scalar::I32);
        Self::unsigned(self.ty.with_scalar(scalar))
    }

    pub fn highest(self) -> Constant {
        if self.ty.is_float() {
            return Constant::float(self.ty, f64::INFINITY);
        }
        let all = Constant::int(self.ty, -1);
        Constant { bits: all.bits >> u32::from(!self.unsigned), ..all }
    }

    pub fn lowest(self) -> Constant {
        if self.ty.is_float() {
            return Constant::float(self.ty, f64::NEG_INFINITY);
        }
        Constant::int(self.ty, !self.highest().bits as i64)
    }

    /// A vector of booleans is one of `int`, each lane zero or all ones.
    pub fn opencl_name(self) -> String {
        let scalar = match self.scalar() {
            Scalar::Bool if self.ty.is_vector() => "int",
            Scalar::Bool => "bool",
            Scalar::I8 => "char",
            Scalar::I16 => "short",
            Scalar::I32 => "int",
            Scalar::I64 => "long",
            Scalar::F16 => "ushort",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
        };
        let sign = if self.unsigned { "u" } else { "" };
        match self.ty.lanes() {
            1 => format!("{sign}{scalar}"),
            lanes => format!("{sign}{scalar}{lanes}"),
        }
    }

    fn cpp_scalar_name(self) -> &'static str {
        match (self.scalar(), self.unsigned) {
            (Scalar::Bool, _) => "bool",
            (Scalar::I8, false) => "signed char",
            (Scalar::I8, true) => "unsigned char",
            (Scalar::I16, false) => "short",
            (Scalar::I16, true) | (Scalar::F16, _) => "unsigned short",
            (Scalar::I32, false) => "int",
            (Scalar::I32, true) => "unsigned",
            (Scalar::I64, false) => "long long",
            (Scalar::I64, true) => "unsigned long long",
            (Scalar::F32, _) => "float",
            (Scalar::F64, _) => "double",
        }
    }
}

/// The name of a lane, in OpenCL's vectors and in the structs that stand for them in C++.
pub fn lane_name(lane: u8, lanes: u8) -> String {
    if lanes <= 4 { ["x", "y", "z", "w"][usize::from(lane)].into() } else { format!("s{lane:x}") }
}

impl Prelude {
    /// The type that a declaration with this spelling has. C++'s vectors have only signed lanes.
    pub fn declared_type(&self, ty: Type, unsigned: bool) -> CType {
        CType::new(ty, unsigned && !(self.is_cpp() && ty.is_vector()))
    }

    /// The name of a number or handle type.
    pub fn type_name(&mut self, ty: CType) -> String {
        if ty.scalar() == Scalar::F64 {
            self.enable("cl_khr_fp64");
        }
        match ty.ty {
            Type::Image(shape, access) => format!("{access} {shape}_t"),
            Type::Sampler => "sampler_t".into(),
            _ if !self.is_cpp() => ty.opencl_name(),
            _ if ty.ty.is_vector() => self.cpp_vector(CType::signed(ty.ty)),
            _ => ty.cpp_scalar_name().into(),
        }
    }

    /// CUDA's own vectors stop at four lanes, and those of three are smaller than OpenCL's.
    fn cpp_vector(&mut self, ty: CType) -> String {
        let count = ty.ty.lanes();
        let stem = if ty.ty.is_bool() { format!("bool{count}") } else { ty.opencl_name() };
        let lanes: Vec<String> = (0..count).map(|lane| lane_name(lane, count)).collect();
        let (element, lanes) = (ty.cpp_scalar_name(), lanes.join(", "));
        let align = self.alignment(ty.ty.align());
        self.declare(&stem, |name| {
            format!("struct{align} {MAY_ALIAS} {name} {{ {element} {lanes}; }};")
        })
    }

    /// A type through which memory of any declared type may be read and written.
    pub fn aliasing_type_name(&mut self, ty: CType) -> String {
        let base = self.type_name(ty);
        if self.is_cpp() && ty.ty.is_vector() {
            return base;
        }
        let stem = format!("any_{}", ty.opencl_name());
        self.declare(&stem, |name| format!("typedef {base} {MAY_ALIAS} {name};"))
    }

    pub fn qualifier(&self, space: Space) -> &'static str {
        match space {
            _ if self.is_cpp() => "",
            Space::Global => "global ",
            Space::Constant => "constant ",
            Space::Local => "local ",
            Space::Private | Space::Generic => "",
        }
    }

    /// An attribute, with a space before it.
    pub fn alignment(&self, bytes: u64) -> String {
        let bytes = if self.is_cpp() { bytes.min(CPP_MAX_ALIGN) } else { bytes };
        if self.is_cuda() {
            format!(" __align__({bytes})")
        } else {
            format!(" __attribute__((aligned({bytes})))")
        }
    }

    /// The name of the type of `layout`, or of its innermost element if it is an array.
    /// Memory holds pointers as integers, which a kernel's signature may mention.
    pub fn element_name(&mut self, layout: &Layout) -> String {
        match layout {
            &Layout::Number { scalar, lanes, unsigned } => {
                self.type_name(self.declared_type(Type::Number(scalar, lanes), unsigned))
            }
            Layout::Pointer(_) => self.type_name(CType::signed(Type::I64)),
            Layout::Array(element, _) => self.element_name(element),
            Layout::Struct(layout) => self.struct_name(layout),
        }
    }

    /// Declares `name`. Arrays get one dimension, so that no index can leave its own.
    pub fn declarator(&mut self, layout: &Layout, name: &str) -> String {
        let element = self.element_name(layout);
        match layout {
            Layout::Array(..) => {
                let count = layout.size() / crate::memory::element(layout).size().max(1);
                format!("{element} {name}[{}]", count.max(1))
            }
            _ => format!("{element} {name}"),
        }
    }

    fn struct_name(&mut self, layout: &Arc<StructLayout>) -> String {
        if let Some(name) = self.structs.get(layout) {
            return name.clone();
        }
        let (mut members, mut end) = (String::new(), 0);
        let byte = self.type_name(CType::unsigned(Type::I8));
        let padding = |from: u64, to: u64| {
            if to > from {
                format!("  {byte} bytes{from}[{}];\n", to - from)
            } else {
                String::new()
            }
        };
        for (name, field) in crate::memory::members(layout) {
            members += &padding(end, field.offset);
            members += &format!("  {};\n", self.declarator(&field.layout, &name));
            end = field.offset + field.layout.size();
        }
        members += &padding(end, layout.size.max(1));
        let align = self.alignment(layout.align.max(1));
        let stem = format!("{}_t", identifier(&layout.name));
        let name = self
            .declare(&stem, |name| format!("typedef struct{align} {name} {{\n{members}}} {name};"));
        self.structs.insert(layout.clone(), name.clone());
        name
    }
}
