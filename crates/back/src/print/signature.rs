//! A kernel's attributes and parameters.

use kerngrad_ir::{Function, InstData, Layout, Op, ParamKind, Space, Type, Value};

use super::Printer;
use super::expr::Expr;
use crate::memory::{group_size, is_handed_over};
use crate::prelude::{CType, Specialization};
use crate::pressure::{exceeds_registers, is_better_unbounded};

const LINE_WIDTH: usize = 100;

/// The head of a function, on one line if it fits.
pub fn with_parameters(head: &str, params: &[String]) -> String {
    let one_line = format!("{head}({})", params.join(", "));
    if one_line.lines().all(|line| line.len() <= LINE_WIDTH) {
        one_line
    } else {
        format!("{head}(\n    {})", params.join(",\n    "))
    }
}

impl Printer<'_> {
    /// Returns the head of the definition, and prints what the body must start with.
    pub(super) fn signature(&mut self) -> String {
        let f = self.f;
        if !f.may_contract && !self.prelude.is_cuda() {
            self.line(self.no_contraction());
        } else {
            self.out.extend(self.contraction_precaution());
        }
        let head = match (self.prelude.is_cuda(), f.required_group_size) {
            _ if !f.is_kernel => self.plain_head(),
            (false, None) => "kernel void".to_owned(),
            (false, Some(_)) if is_better_unbounded(f, &self.prelude.target) => {
                "kernel void".into()
            }
            (false, Some([x, y, z])) => {
                format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\nkernel void")
            }
            (true, None) => "extern \"C\" __global__ void".to_owned(),
            (true, Some(_)) => {
                let threads = group_size(f).unwrap_or(1);
                let groups = if exceeds_registers(f) { ", 1" } else { "" };
                format!("extern \"C\" __global__ void __launch_bounds__({threads}{groups})")
            }
        };
        let params: Vec<String> = (0..f.params.len()).map(|index| self.parameter(index)).collect();
        if self.prelude.is_sycl() {
            return with_parameters(&format!("void {}_body", f.name), &params);
        }
        with_parameters(&format!("{head} {}", f.name), &params)
    }

    pub(super) fn no_contraction(&self) -> String {
        let pragma = if self.prelude.is_sycl() {
            "clang fp contract(off)"
        } else {
            "OPENCL FP_CONTRACT OFF"
        };
        format!("#pragma {pragma}")
    }

    fn parameter(&mut self, index: usize) -> String {
        let (param, value) = (&self.f.params[index], self.f.param_values()[index]);
        let name = self.names.fresh(Some(&param.name));
        let unsigned = param.kind == ParamKind::Value { unsigned: true };
        let ty = self.prelude.declared_type(self.f.ty(value), unsigned);
        self.exprs.insert(value, Expr::name(name.clone(), ty));
        if !self.f.is_kernel
            && let Some(pointer) = self.plain_pointer(param, value, &name)
        {
            return pointer;
        }
        match &param.kind {
            ParamKind::Value { .. } => format!("{} {name}", self.prelude.type_name(ty)),
            ParamKind::Struct(layout) => self.prelude.declarator(layout, &name),
            &ParamKind::Buffer { ref element, is_const, restrict } => {
                self.buffer(value, &name, element, is_const, restrict)
            }
        }
    }

    fn buffer(
        &mut self,
        value: Value,
        name: &str,
        element: &Layout,
        is_const: bool,
        restrict: bool,
    ) -> String {
        let (space, cpp) = (self.space(value), self.prelude.is_cpp());
        let is_const = if space == Space::Constant { cpp } else { is_const };
        let constness = if is_const { "const " } else { "" };
        let needs_alignment =
            space == Space::Local && widest_access(self.f, value) > element.align();
        let (qualifier, element) =
            (self.prelude.qualifier(space), self.prelude.element_name(element));
        let ty = format!("{qualifier}{constness}{element}*");
        if cpp && space == Space::Local {
            let offset = self.names.fresh(Some(&format!("{name}_offset")));
            let block = match self.prelude.is_sycl() {
                true => "kg_local".into(),
                false => self.prelude.helper("dynamic_shared", Specialization::NONE),
            };
            self.line(format!("{ty} {name} = ({ty})({block} + {offset});"));
            return format!("{} {offset}", self.prelude.type_name(CType::unsigned(Type::I32)));
        }
        // NVIDIA's OpenCL aligns a local argument only for the type that it is declared with.
        if needs_alignment {
            let aligned = self.names.fresh(Some(&format!("{name}_aligned")));
            self.line(format!("{ty} {name} = ({ty}){aligned};"));
            return format!("{qualifier}uint4* {aligned}");
        }
        match (restrict && !is_handed_over(self.f, value), cpp) {
            (true, true) => format!("{ty} __restrict__ {name}"),
            (true, false) => format!("{ty} restrict {name}"),
            (false, _) => format!("{ty} {name}"),
        }
    }
}

/// The greatest alignment that an access to `root` counts on.
fn widest_access(f: &Function, root: Value) -> u64 {
    let insts = f.walk(f.body).into_iter().map(|inst| &f[inst]);
    let accesses = insts.filter(|it| it.op.accesses_memory() && f.root(it.args[0]) == root);
    let align = |inst: &InstData| match inst.op {
        Op::Load(access) | Op::Store(access) => access.align,
        _ => inst.args[1..]
            .iter()
            .chain(&inst.results)
            .map(|&it| f.ty(it).align())
            .max()
            .unwrap_or(1),
    };
    accesses.map(align).max().unwrap_or(1)
}
