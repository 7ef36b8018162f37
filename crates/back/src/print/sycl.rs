//! What only SYCL needs: a function that queues each kernel, and places in its one local block.

use kerngrad_ir::{Layout, Param, ParamKind, Space, Value};

use super::Printer;
use super::signature::with_parameters;
use crate::prelude::Launcher;

/// That of the local block, and the largest of any type.
const LOCAL_ALIGNMENT: u64 = 16;

impl Printer<'_> {
    /// Declares `name` as a reference to the next free part of the local block.
    pub(super) fn local_reference(&mut self, layout: &Layout, name: &str) -> String {
        let (pointer, start) = (self.prelude.declarator(layout, "(*)"), self.local_bytes);
        self.local_bytes += layout.size().max(1).next_multiple_of(LOCAL_ALIGNMENT);
        format!("auto& {name} = *({pointer})(kg_local + {start})")
    }

    /// The host gives a size for each local parameter, and the kernel gets an offset.
    pub(super) fn add_launcher(&mut self) {
        let f = self.f;
        let mut params = vec!["sycl::queue& kg_queue".into(), "sycl::nd_range<3> kg_range".into()];
        let (mut lines, mut args) = (String::new(), Vec::new());
        let mut end = self.local_bytes.to_string();
        for (param, &value) in f.params.iter().zip(f.param_values()) {
            let name = self.exprs[&value].text.clone();
            if f.ty(value).space() == Some(Space::Local) {
                let (offset, most) = (format!("kg_{name}_offset"), LOCAL_ALIGNMENT - 1);
                lines += &format!("  size_t {offset} = ({end} + {most}) & ~size_t({most});\n");
                end = format!("{offset} + kg_{name}_bytes");
                params.push(format!("size_t kg_{name}_bytes"));
                args.push(offset);
            } else {
                params.push(self.host_parameter(param, value, &name));
                args.push(name);
            }
        }
        let (name, args) = (f.name.clone(), args.join(", "));
        let definition = format!(
            "{} {{\n{lines}  return kg_submit(kg_queue, kg_range, {end}, [=](kg_kernels kg_own) {{\n    \
             kg_own.{name}_body({args});\n  }});\n}}",
            with_parameters(&format!("inline sycl::event {name}"), &params)
        );
        self.prelude.launchers.push(Launcher { name, definition });
    }

    fn host_parameter(&mut self, param: &Param, value: Value, name: &str) -> String {
        match &param.kind {
            ParamKind::Value { .. } => {
                format!("{} {name}", self.prelude.type_name(self.exprs[&value].ty))
            }
            ParamKind::Struct(layout) => self.prelude.declarator(layout, name),
            ParamKind::Buffer { element, is_const, .. } => {
                let is_const = *is_const || self.space(value) == Space::Constant;
                let constness = if is_const { "const " } else { "" };
                format!("{constness}{}* {name}", self.prelude.element_name(element))
            }
        }
    }
}
