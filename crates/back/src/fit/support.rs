//! What a target cannot express.

use kerngrad_ir::{Diagnostic, Function, GroupQuery, Inst, Op, Space, Type, Value};

use crate::print::can_name_cuda_kernel;
use crate::{Dialect, SubGroups, Target};

/// A cause and the way out.
type Refusal = (&'static str, &'static str);

const USE_OPENCL: &str = "use an OpenCL device, or `--emit opencl`";

pub fn check(f: &Function, target: &Target) -> Result<(), Diagnostic> {
    check_name(f, target)?;
    let params = f.param_values().iter().find_map(|&param| value_refusal(f, param));
    let in_body = f.walk(f.body).into_iter().find_map(|inst| {
        let mut values = f.uses(inst).chain(f[inst].results.iter().copied());
        let refusal = values.find_map(|value| value_refusal(f, value));
        Some((f[inst].location, refusal.or_else(|| op_refusal(f, inst, target))?))
    });
    match in_body.or(params.map(|refusal| (f.location, refusal))) {
        Some((location, (cause, help))) => Err(Diagnostic::new(location, cause).with_help(help)),
        None => Ok(()),
    }
}

fn check_name(f: &Function, target: &Target) -> Result<(), Diagnostic> {
    let name = &f.name;
    let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
        && (name.is_ascii() || target.dialect != Dialect::Cuda)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$');
    if !f.is_kernel && target.dialect == Dialect::Sycl {
        let error = Diagnostic::new(f.location, "only kernels can be written in SYCL");
        return Err(error.with_help("differentiate a kernel that calls this function"));
    }
    let has_reserved_names = matches!(target.dialect, Dialect::Cuda | Dialect::Sycl);
    if is_identifier && (!has_reserved_names || can_name_cuda_kernel(name)) {
        return Ok(());
    }
    let message =
        format!("the target language does not allow a kernel named `{}`", name.escape_debug());
    Err(Diagnostic::new(f.location, message).with_help("rename the function, or choose another"))
}

fn value_refusal(f: &Function, value: Value) -> Option<Refusal> {
    Some(match f.ty(value) {
        Type::Pointer(Space::Generic) => (
            "the address space of this pointer is not known at compile time",
            "declare it `global`, `local` or `private`",
        ),
        Type::Pointer(Space::Global) if f.as_variable(value).is_some() => (
            "only a kernel can use a program-scope variable in global memory",
            "pass its address to the function, or declare the variable `constant`",
        ),
        Type::Image(..) | Type::Sampler if is_computed(f, value) => {
            ("an image or sampler cannot be chosen at run time", "use each one in its own branch")
        }
        _ => return None,
    })
}

fn is_computed(f: &Function, value: Value) -> bool {
    f.as_constant(value).is_none() && f.param_index(value).is_none()
}

fn op_refusal(f: &Function, inst: Inst, target: &Target) -> Option<Refusal> {
    let (data, cuda) = (&f[inst], target.dialect == Dialect::Cuda);
    let types = || data.args.iter().chain(&data.results).map(|&value| f.ty(value));
    let is_narrow = |ty: Type| ty.scalar().is_some_and(|scalar| scalar.bits() < 32);
    Some(match data.op {
        Op::Call(_) | Op::CallDerivative(_) => {
            ("this call has not been inlined", "define the function in the same source")
        }
        Op::Assembly(_) if target.sub_groups != SubGroups::Warps => (
            "this assembly is not understood, so it runs only on NVIDIA's devices",
            "write it in C++, or use such a device or `--emit cuda`",
        ),
        Op::CastSpace => ("a pointer cannot change its address space", "keep it in one space"),
        Op::Accumulate(..) | Op::Take(_)
            if f.ty(data.args[0]).space() != Some(Space::Private) && types().any(is_narrow) =>
        {
            ("atomic updates of fewer than 32 bits are not supported", "use `float` or `int`")
        }
        Op::Group(GroupQuery::WorkDim) if cuda => {
            ("a CUDA launch does not record `get_work_dim`", "pass the number as an argument")
        }
        Op::Group(GroupQuery::WorkDim) if target.dialect == Dialect::Sycl => {
            ("a SYCL launch does not record `get_work_dim`", "pass the number as an argument")
        }
        Op::Printf(_) if target.dialect == Dialect::Sycl => ("SYCL has no `printf`", USE_OPENCL),
        _ => return None,
    })
}
