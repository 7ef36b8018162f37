//! Whether a kernel keeps more values alive than a thread of NVIDIA's has registers.
//!
//! Told only the size of its groups, ptxas gives such a kernel as few registers as fill the GPU with
//! threads, and spills all else. Told also that one group at a time will do, it uses all 255.

use kerngrad_ir::{Def, Function};
use rustc_hash::FxHashSet;

use crate::memory::group_size;
use crate::{SubGroups, Target};

const REGISTER_BYTES: u64 = 255 * 4;
/// The largest group whose threads can have all their registers.
const FULL_GROUP: u64 = 256;

/// OpenCL cannot say that one group will do, but it can keep their size to itself.
pub fn is_better_unbounded(f: &Function, target: &Target) -> bool {
    target.sub_groups == SubGroups::Warps
        && group_size(f).is_some_and(|threads| threads <= FULL_GROUP)
        && exceeds_registers(f)
}

/// An estimate, in which loops and branches count as straight code.
pub fn exceeds_registers(f: &Function) -> bool {
    let (mut alive, mut bytes) = (FxHashSet::default(), 0);
    f.walk(f.body).into_iter().rev().any(|inst| {
        for result in f[inst].results.iter().filter(|&result| alive.remove(result)) {
            bytes -= f.ty(*result).bytes();
        }
        let computed = f[inst].args.iter().filter(|&&arg| matches!(f[arg].def, Def::Result(_)));
        for &arg in computed.filter(|&&arg| alive.insert(arg)) {
            bytes += f.ty(arg).bytes();
        }
        bytes > REGISTER_BYTES
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Loads `count` doubles, and stores each at once or only after the last load.
    fn copy(count: usize, is_held: bool) -> Function {
        let load = |i| format!("%v{i}: f64 = load %x\n");
        let store = |i| format!("store %x, %v{i}\n");
        let body = if is_held {
            String::from_iter((0..count).map(load).chain((0..count).map(store)))
        } else {
            String::from_iter((0..count).map(|i| load(i) + &store(i)))
        };
        let mut f: Function = format!("kernel k(%x: *global f64) {{\n{body}}}").parse().unwrap();
        f.required_group_size = Some([64, 1, 1]);
        f
    }

    #[test]
    fn only_values_that_are_alive_together_count() {
        let verdicts = [(127, true), (128, true), (1000, false)]
            .map(|(count, is_held)| exceeds_registers(&copy(count, is_held)));
        assert_eq!(verdicts, [false, true, false]);
    }

    #[test]
    fn only_nvidia_s_compilers_are_told() {
        let nvidia = Target::opencl_with("cl_nv_device_attribute_query");
        let says =
            |count, target, text| crate::emit(&[copy(count, true)], target).unwrap().contains(text);
        assert!(says(9, &Target::CUDA, "bounds__(64)") && says(200, &Target::CUDA, "(64, 1)"));
        let required = [(9, &nvidia), (200, &nvidia), (200, &Target::OPENCL)]
            .map(|(count, target)| says(count, target, "reqd_work_group_size"));
        assert_eq!(required, [true, false, true]);
    }
}
