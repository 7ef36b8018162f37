//! A compiled source file.

use std::sync::Arc;

use kerngrad_front::Reading;
use kerngrad_ir::Function;

use crate::children::Schedule;
use crate::error::quoted;
use crate::files::Files;
use crate::variables::{self, Variables};
use crate::{Error, Kernel, Result, Target};

/// The kernels of one [`Source`](crate::Source). It belongs to no device. Clones are cheap, and
/// share its [variables](Self::variable).
#[derive(Clone)]
pub struct Bundle(pub(crate) Arc<Contents>, Arc<Variables>);

pub(crate) struct Contents {
    pub reading: Reading,
    pub text: String,
    pub include_files: Vec<(String, String)>,
}

impl Bundle {
    pub(crate) fn new(contents: Contents) -> Self {
        Self(Arc::new(contents), Arc::default())
    }

    pub(crate) fn variables(&self) -> &Variables {
        &self.1
    }

    pub(crate) fn files(&self) -> Files<'_> {
        let Contents { reading, text, include_files } = &*self.0;
        Files { paths: &reading.module.files, main_text: text, include_files }
    }

    /// The compiler's warnings. Those of a build that fails are in its [error](Error::log).
    pub fn log(&self) -> &str {
        &self.0.reading.log
    }

    /// Whether [`kernel`](Self::kernel) knows this name.
    pub fn has_kernel(&self, name: &str) -> bool {
        self.0.reading.function_name(name).is_some()
    }

    /// The names of all the kernels in the source.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let Reading { module, refused, .. } = &self.0.reading;
        let refused = refused.iter().map(|(name, _)| name.as_str());
        module.kernels().map(|kernel| kernel.name.as_str()).chain(refused)
    }

    /// Translates the kernel of this name, expanding its `__enzyme_*` calls. A C++ kernel also
    /// goes by its name in the source, such as `ns::scale<float, 3>`.
    ///
    /// Keep the kernel: it holds what has been compiled for each queue.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::translated(self.clone(), self.translate(name)?)
    }

    /// One self-contained source file with every kernel.
    pub fn emit(&self, target: Target) -> Result<String> {
        target.text(|| self.emit_bytes(target))
    }

    /// As [`emit`](Self::emit), for any target.
    pub fn emit_bytes(&self, target: Target) -> Result<Vec<u8>> {
        let kernels = self.kernel_names().map(|name| self.translate(name));
        let kernels = kernels.collect::<Result<Vec<_>>>()?;
        let launched = kernels.into_iter().map(Schedule::kernels).collect::<Result<Vec<_>, _>>();
        let code = launched.and_then(|kernels| target.emit(&kernels.concat()));
        code.map_err(|diagnostic| self.files().refusal(diagnostic))
    }

    pub(crate) fn translate(&self, name: &str) -> Result<Function> {
        let Reading { module, refused, .. } = &self.0.reading;
        let name = self.0.reading.function_name(name).unwrap_or(name);
        let refusal = |diagnostic| self.files().refusal(diagnostic);
        if let Some((_, diagnostic)) = refused.iter().find(|(other, _)| other == name) {
            return Err(refusal(diagnostic.clone()));
        }
        let kernel = module.kernels().find(|kernel| kernel.name == name).ok_or_else(|| {
            let help = format!("the kernels of this source: {}", quoted(self.kernel_names()));
            Error::usage(format!("there is no kernel `{name}`")).with_help(help)
        })?;
        let module = &*kerngrad_diff::apply_rules(module);
        let kernel = module.function(&kernel.name).unwrap_or(kernel);
        let mut kernel = kerngrad_opt::flatten(module, kernel).map_err(refusal)?;
        kerngrad_diff::enzyme::expand_calls(module, &mut kernel).map_err(refusal)?;
        variables::hoist(&self.0.reading, &mut kernel);
        Ok(kernel)
    }
}

impl std::fmt::Debug for Bundle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Bundle").field("kernels", &Vec::from_iter(self.kernel_names())).finish()
    }
}
