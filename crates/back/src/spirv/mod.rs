//! The SPIR-V writer.
//!
//! A kernel is fitted as for OpenCL C. What the C printer then leaves to helper templates is
//! expanded in the IR instead, so that each remaining operation is one instruction or close to it.

mod arithmetic;
mod assembler;
mod control;
mod cooperative;
mod expand;
mod image;
mod kernel;
mod math;
mod memory;
mod types;

use kerngrad_ir::{Diagnostic, Function};

use crate::precautions::Precautions;
use crate::{Dialect, SubGroups, Target, fit};
use assembler::Assembler;

/// One binary module of the kernel flavour that holds these flattened kernels, with their names and
/// parameter order. It is SPIR-V 1.0, or 1.3 where it shuffles by Khronos's instructions.
pub fn emit_spirv(kernels: &[Function], target: &Target) -> Result<Vec<u8>, Diagnostic> {
    let sub_groups = match target.suited_to(kernels).sub_groups {
        native @ (SubGroups::Intel | SubGroups::Khronos) => native,
        _ => SubGroups::Emulated,
    };
    let target = Target { dialect: Dialect::OpenCl, sub_groups, ..*target };
    let mut assembler = Assembler::new();
    for kernel in kernels {
        let mut f = fit::fit(kernel, &target)?;
        let precautions = Precautions::of(&f, &target);
        expand::expand(&mut f, sub_groups, precautions);
        kernel::write(&f, sub_groups, precautions, &mut assembler)?;
    }
    Ok(assembler.finish())
}
