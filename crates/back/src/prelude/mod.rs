//! What stands before the kernels: pragmas, types, constants and helper functions, each declared
//! once and only if it is used.

mod helper;
mod literal;
mod sycl;
mod template;
mod types;

use std::collections::BTreeSet;
use std::sync::Arc;

use kerngrad_ir::StructLayout;
use rustc_hash::FxHashMap;

pub use helper::{SLOTS, Specialization, identity};
pub use sycl::Launcher;
pub use template::has_helper;
pub use types::{CType, lane_name};

use crate::{Dialect, Target};

pub struct Prelude {
    pub target: Target,
    extensions: BTreeSet<&'static str>,
    /// In order of dependence.
    declarations: Vec<String>,
    /// SYCL's helpers, which stand apart from the other declarations.
    members: Vec<String>,
    pub launchers: Vec<Launcher>,
    /// The text of each declared name, to tell a second request from a clash.
    declared: FxHashMap<String, String>,
    structs: FxHashMap<Arc<StructLayout>, String>,
}

impl Prelude {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            extensions: BTreeSet::new(),
            declarations: Vec::new(),
            members: Vec::new(),
            launchers: Vec::new(),
            declared: FxHashMap::default(),
            structs: FxHashMap::default(),
        }
    }

    pub fn is_cuda(&self) -> bool {
        self.target.dialect == Dialect::Cuda
    }

    pub fn is_sycl(&self) -> bool {
        self.target.dialect == Dialect::Sycl
    }

    pub fn is_c(&self) -> bool {
        self.target.dialect == Dialect::C
    }

    pub fn is_cpp(&self) -> bool {
        self.target.dialect.is_cpp()
    }

    /// Enables an OpenCL extension. Other dialects need none.
    pub fn enable(&mut self, extension: &'static str) {
        if !self.is_cpp() {
            self.extensions.insert(extension);
        }
    }

    /// Declares something under a name that starts with `kg_` and `stem`, unless it already is.
    pub fn declare(&mut self, stem: &str, declaration: impl Fn(&str) -> String) -> String {
        let mut name = format!("kg_{stem}");
        for suffix in 1.. {
            let text = declaration(&name);
            match self.declared.get(&name) {
                Some(other) if *other == text => break,
                Some(_) => name = format!("kg_{stem}_{suffix}"),
                None => {
                    self.declared.insert(name.clone(), text.clone());
                    self.declarations.push(text);
                    break;
                }
            }
        }
        name
    }

    /// The whole file that holds these kernels.
    pub fn file(self, kernels: Vec<String>) -> String {
        let paragraphs = if self.is_sycl() {
            self.sycl_file(kernels)
        } else {
            [self.finish(), kernels].concat()
        };
        paragraphs.join("\n\n") + "\n"
    }

    /// The paragraphs that start the file.
    pub fn finish(self) -> Vec<String> {
        let pragma = |name| format!("#pragma OPENCL EXTENSION {name} : enable");
        let pragmas: Vec<String> = self.extensions.into_iter().map(pragma).collect();
        let paragraphs = std::iter::once(pragmas.join("\n")).chain(self.declarations);
        paragraphs.filter(|paragraph| !paragraph.is_empty()).collect()
    }
}
