//! The back end of kerngrad: IR to OpenCL C, CUDA C++, SYCL, SPIR-V and vectorised C.
//!
//! `fit` rewrites a kernel until the target can spell each operation. `print` then writes it, and
//! asks the `prelude` for the types and helper functions that it needs; or `spirv` or `vector`
//! writes it.

#![warn(missing_docs)]

mod fit;
mod formulas;
mod memory;
mod plain;
mod precautions;
mod prelude;
mod pressure;
mod print;
mod spirv;
mod target;
mod vector;

use kerngrad_ir::{Diagnostic, Function};

pub use print::is_reserved;
pub use spirv::emit_spirv;
pub use target::{Dialect, SubGroups, Target};
pub use vector::emit_c;

impl Target {
    /// This target, with sub-groups emulated if `kernels` need warps and the device's are not.
    #[must_use]
    pub fn suited_to(self, kernels: &[Function]) -> Self {
        let lacks_warps = self.sub_groups != SubGroups::Warps && kernels.iter().any(|f| f.warps);
        if lacks_warps { Self { sub_groups: SubGroups::Emulated, ..self } } else { self }
    }
}

/// One source file that holds these flattened kernels, with their names and parameter order.
/// A name that the language forbids gains an underscore. The file may instead hold one plain function.
pub fn emit(kernels: &[Function], target: &Target) -> Result<String, Diagnostic> {
    if target.dialect == Dialect::C {
        return emit_c(kernels, None);
    }
    let target = &target.suited_to(kernels);
    if let [function] = kernels
        && !function.is_kernel
    {
        return plain::emit(function, target);
    }
    let max_group_size = target.max_group_size.or_else(|| {
        kernels.iter().try_fold(1, |most, kernel| Some(memory::group_size(kernel)?.max(most)))
    });
    let mut prelude = prelude::Prelude::new(Target { max_group_size, ..*target });
    let mut definitions = Vec::new();
    for kernel in kernels {
        let is_allowed = match target.dialect {
            Dialect::OpenCl => print::can_name_opencl_kernel(&kernel.name),
            _ => print::can_name_cuda_kernel(&kernel.name),
        };
        let renamed = (!is_allowed).then(|| renamed(kernel));
        let fitted = fit::fit(renamed.as_ref().unwrap_or(kernel), target)?;
        definitions.push(print::kernel(&fitted, &mut prelude));
    }
    Ok(prelude.file(definitions))
}

/// The same kernel, under a name that is not [reserved](is_reserved).
pub fn renamed(kernel: &Function) -> Function {
    let mut renamed = kernel.clone();
    renamed.name.push('_');
    renamed
}
