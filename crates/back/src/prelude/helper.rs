//! Instances of helper templates.

use kerngrad_ir::{Combine, Constant, Scalar, Space, Type};

use super::template::{choose_vendor, find};
use super::{CType, Prelude};
use crate::SubGroups;

/// How many work-items exchange values at a time, where the size of their group is not known.
pub const SLOTS: u64 = 256;

/// What a template is instantiated for. Each template looks at only some of it.
#[derive(Clone, Copy)]
pub struct Specialization {
    pub ty: CType,
    pub space: Space,
    /// The name of a [`Combine`] or of a rounding mode.
    pub variant: &'static str,
}

impl Specialization {
    pub const NONE: Self =
        Self { ty: CType::signed(Type::I32), space: Space::Global, variant: "add" };

    pub fn of(ty: CType) -> Self {
        Self { ty, ..Self::NONE }
    }

    fn combine(self) -> Combine {
        Combine::from_name(self.variant).expect("only collectives and atomics combine values")
    }
}

/// The words that `$` introduces. One that starts with another comes before it.
const PLACEHOLDERS: &[&str] = &[
    "ATOMIC",
    "BARRIER",
    "BITS",
    "COMBINED_LANES",
    "COMBINED",
    "E",
    "F",
    "GROUP",
    "HIGHEST",
    "IDENTITY",
    "LOCAL",
    "LOWEST",
    "M",
    "PTX_SPACE",
    "REGISTER",
    "SHUFFLE",
    "SIGNED",
    "SLOTS",
    "SMALLEST",
    "SPACE",
    "T",
    "ULONG",
    "U",
    "VARIANT",
];

impl Prelude {
    /// Declares a helper and those that it calls, and returns its name.
    pub fn helper(&mut self, name: &str, instance: Specialization) -> String {
        let template = find(&self.target, name).expect("the printer names only existing helpers");
        let mut stem = name.to_owned();
        for &axis in &template.axes {
            match axis {
                "variant" => stem += &format!("_{}", instance.variant),
                "space" if self.is_cpp() => {}
                "space" => stem += &format!("_{}", instance.space),
                _ => stem += &format!("_{}", instance.ty.opencl_name()),
            }
        }
        // The name is known before it is declared, so a clash with a user's constant cannot arise:
        // their stems end otherwise.
        let own_name = format!("kg_{stem}");
        if !self.declared.contains_key(&own_name) {
            let text = choose_vendor(template.text, &self.target);
            let text = self.expand(&text, (name, &own_name), instance);
            if self.is_sycl() {
                self.declared.insert(own_name.clone(), text.clone());
                self.members.push(text);
            } else {
                self.declare(&stem, |_| text.clone());
            }
        }
        own_name
    }

    fn expand(&mut self, text: &str, own: (&str, &str), instance: Specialization) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some(at) = rest.find(['@', '$']) {
            expanded += &rest[..at];
            let tail = &rest[at + 1..];
            let word = if rest[at..].starts_with('$') {
                let word = PLACEHOLDERS.iter().find(|&word| tail.starts_with(word));
                let word = *word.expect("templates hold only known placeholders");
                expanded += &self.placeholder(word, instance);
                word
            } else {
                let end = tail.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                let word = &tail[..end.unwrap_or(tail.len())];
                expanded += &if word == own.0 { own.1.into() } else { self.helper(word, instance) };
                word
            };
            rest = &tail[word.len()..];
        }
        expanded += rest;
        let line = |line: &str| match line.strip_prefix("static ") {
            Some(rest) if self.is_cuda() => format!("static __device__ inline {rest}"),
            Some(rest) if self.is_c() && !rest.contains("noinline") => {
                format!("static inline {rest}")
            }
            Some(rest) if self.is_sycl() => rest.to_owned(),
            // LLVM moves a constant argument into a function that it does not inline, and PoCL then
            // gives all work-groups one copy of that local array.
            Some(rest) if rest.contains("local ") => {
                format!("__attribute__((always_inline))\nstatic {rest}")
            }
            _ => line.to_owned(),
        };
        expanded.trim_start().split_inclusive('\n').map(line).collect()
    }

    fn placeholder(&mut self, word: &str, instance: Specialization) -> String {
        let Specialization { ty, space, variant } = instance;
        let (scalar, cuda) = (ty.scalar(), self.is_cuda());
        let wide = scalar.bits() == 64;
        let either = |condition, yes: &str, no: &str| if condition { yes } else { no }.to_owned();
        match word {
            "T" => self.type_name(ty),
            "E" => self.type_name(ty.element()),
            "U" => self.type_name(ty.bits()),
            "ULONG" => self.type_name(CType::unsigned(Type::I64)),
            "BITS" => scalar.bits().to_string(),
            "SIGNED" => (!ty.unsigned).to_string(),
            "F" => either(scalar == Scalar::F32, "f", ""),
            "M" => either((cuda || self.is_c()) && scalar == Scalar::F32, "f", ""),
            "LOWEST" => self.literal(ty.lowest(), ty.unsigned),
            "HIGHEST" => self.literal(ty.highest(), ty.unsigned),
            "SMALLEST" => either(wide, "2.2250738585072014e-308", "1.17549435e-38f"),
            "VARIANT" => variant.to_owned(),
            "IDENTITY" => self.literal(identity(instance.combine(), ty), ty.unsigned),
            "COMBINED" => combined(instance.combine(), ty).to_owned(),
            "COMBINED_LANES" => match (instance.combine(), ty.ty.is_float()) {
                (Combine::Mul, _) => "a * b".into(),
                (Combine::Min, true) => self.helper("v_fmin", instance) + "(a, b)",
                (Combine::Max, true) => self.helper("v_fmax", instance) + "(a, b)",
                (Combine::Min | Combine::UMin, _) => self.helper("v_min", instance) + "(a, b)",
                (Combine::Max | Combine::UMax, _) => self.helper("v_max", instance) + "(a, b)",
                (other, _) => combined(other, ty).into(),
            },
            "GROUP" => self.target.max_group_size.unwrap_or(SLOTS).to_string(),
            "SPACE" => self.qualifier(space).to_owned(),
            "LOCAL" => self.qualifier(Space::Local).to_owned(),
            "SLOTS" => SLOTS.to_string(),
            "BARRIER" => self.group_barrier("CLK_LOCAL_MEM_FENCE"),
            "ATOMIC" => self.atomic_prefix(scalar).to_owned(),
            "PTX_SPACE" => either(space == Space::Local, "shared", "global"),
            "REGISTER" => either(wide, "d", "f"),
            "SHUFFLE" if self.target.sub_groups == SubGroups::Intel => {
                "intel_sub_group_shuffle".to_owned()
            }
            _ => "sub_group_shuffle".to_owned(),
        }
    }

    /// The call by which a work-group waits, with OpenCL's `flags`.
    pub fn group_barrier(&mut self, flags: &str) -> String {
        if self.is_sycl() {
            "sycl::group_barrier(kg_item.get_group())".to_owned()
        } else if self.is_cuda() || self.target.sub_groups == SubGroups::Warps {
            format!("{}()", self.helper("sync_group", Specialization::NONE))
        } else {
            format!("barrier({flags})")
        }
    }

    /// How the names of OpenCL's atomics on this type start.
    pub fn atomic_prefix(&mut self, scalar: Scalar) -> &'static str {
        if scalar.bits() < 64 {
            return "atomic";
        }
        self.enable("cl_khr_int64_base_atomics");
        "atom"
    }
}

pub fn identity(combine: Combine, ty: CType) -> Constant {
    match combine {
        Combine::Add | Combine::Or | Combine::Xor => Constant::int(ty.ty, 0),
        Combine::Mul if ty.ty.is_float() => Constant::float(ty.ty, 1.0),
        Combine::Mul => Constant::int(ty.ty, 1),
        Combine::And => Constant::int(ty.ty, -1),
        Combine::Min | Combine::UMin => ty.highest(),
        Combine::Max | Combine::UMax => ty.lowest(),
    }
}

fn combined(combine: Combine, ty: CType) -> &'static str {
    match (combine, ty.ty.is_float()) {
        (Combine::Add, _) => "a + b",
        (Combine::Mul, true) => "a * b",
        // Small integers would otherwise be multiplied as signed ones.
        (Combine::Mul, false) => "1u * a * b",
        (Combine::Min, true) => "fmin(a, b)",
        (Combine::Max, true) => "fmax(a, b)",
        (Combine::Min | Combine::UMin, _) => "a < b ? a : b",
        (Combine::Max | Combine::UMax, _) => "a > b ? a : b",
        (Combine::And, _) => "a & b",
        (Combine::Or, _) => "a | b",
        (Combine::Xor, _) => "a ^ b",
    }
}
