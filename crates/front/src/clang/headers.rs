//! The headers in `include/`, which stand in for the toolkits' and the standard library's.

use std::path::PathBuf;

use super::workspace::Workspace;
use super::{Dialect, with_line_directive};
use crate::Error;

/// How the name of each of our headers starts, in diagnostics and debug information.
pub const HEADER_PREFIX: &str = "<kerngrad>/";

const FOLDER: &str = "include";

macro_rules! embed {
    ($($name:literal),* $(,)?) => { &[$(($name, include_str!(concat!("../../include/", $name)))),*] };
}

const COMMON: &[(&str, &str)] = embed![
    "std/algorithm.h",
    "std/all.h",
    "std/builtins.h",
    "std/c.h",
    "std/complex.h",
    "std/complex_numbers.h",
    "std/containers.h",
    "std/limits.h",
    "std/math.h",
    "std/type_traits.h",
];
const CUDA: &[(&str, &str)] = embed![
    "cuda/atomics.h",
    "cuda/complex.h",
    "cuda/cooperative_groups.h",
    "cuda/half.h",
    "cuda/intrinsics.h",
    "cuda/prelude.h",
    "cuda/runtime.h",
    "cuda/std.h",
    "cuda/std_complex.h",
    "cuda/thrust.h",
    "cuda/torch.h",
    "cuda/vectors.h",
    "cuda/warps.h",
];
const SYCL: &[(&str, &str)] = embed![
    "sycl/algorithms.h",
    "sycl/atomic_ref.h",
    "sycl/items.h",
    "sycl/math.h",
    "sycl/memory.h",
    "sycl/prelude.h",
    "sycl/ranges.h",
    "sycl/vec.h",
];

/// Headers by their usual names, and the one of ours that each includes. The prelude already holds
/// what the others declare, or only host code needs them. A name that ends in `/` is a folder.
const COMMON_NAMES: &[(&str, &str)] = &[
    ("algorithm functional numeric", "std/algorithm.h"),
    ("array tuple", "std/containers.h"),
    ("complex", "std/complex.h"),
    ("limits numbers", "std/limits.h"),
    ("bit concepts initializer_list type_traits utility", "std/type_traits.h"),
    (
        "assert.h cassert cfloat climits cmath cstddef cstdint cstdio cstdlib cstring float.h limits.h \
         math.h new stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h",
        "",
    ),
];
const CUDA_NAMES: &[(&str, &str)] = &[
    (
        "cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/",
        "cuda/cooperative_groups.h",
    ),
    ("cuda_fp16.h", "cuda/half.h"),
    (
        "builtin_types.h cuda.h cuda_runtime.h cuda_runtime_api.h device_functions.h \
         device_launch_parameters.h math_constants.h math_functions.h vector_functions.h vector_types.h",
        "",
    ),
];
/// These and the next are written only when a source asks for them.
const HOST_NAMES: &[(&str, &str)] = &[(
    "atomic cctype cerrno chrono cinttypes cstdarg ctime ctype.h deque errno.h exception \
     fcntl.h filesystem fstream getopt.h inttypes.h iomanip iosfwd iostream istream iterator list \
     malloc.h map memory memory.h mutex omp.h optional ostream pthread.h queue random set span \
     sstream stdexcept string string_view sys/ thread time.h unistd.h unordered_map unordered_set \
     variant vector windows.h",
    "",
)];
const CUDA_LIBRARIES: &[(&str, &str)] = &[
    ("ATen/ THC/ c10/ torch/", "cuda/torch.h"),
    ("cuda/std/complex", "cuda/std_complex.h"),
    ("cuda/std/", "cuda/std.h"),
    ("cuComplex.h cublasLt.h cublas_v2.h cufft.h cusolverDn.h cusparse.h", "cuda/complex.h"),
    ("thrust/complex.h", "cuda/thrust.h"),
    (
        "cub/ cuda_bf16.h cuda_profiler_api.h cudnn.h curand.h curand_kernel.h helper_cuda.h \
         helper_functions.h mpi.h nccl.h nvtx3/ pybind11/ thrust/",
        "",
    ),
];
const SYCL_NAMES: &[(&str, &str)] = &[("sycl/sycl.hpp sycl/ CL/sycl.hpp", "")];

/// Writes the headers, and gives their folder.
pub fn install(
    workspace: &Workspace,
    dialect: Dialect,
    defines: &[String],
) -> Result<PathBuf, Error> {
    let (hide, restore) = hiding(defines);
    for (name, text) in COMMON.iter().chain(if dialect == Dialect::Cuda { CUDA } else { SYCL }) {
        let text = with_line_directive(&format!("{HEADER_PREFIX}{name}"), text);
        workspace.write(format!("{FOLDER}/{name}"), &format!("{hide}{text}{restore}"))?;
    }
    let own = if dialect == Dialect::Cuda { CUDA_NAMES } else { SYCL_NAMES };
    let names = COMMON_NAMES.iter().chain(own).flat_map(|row| row.0.split(' '));
    forward_includes(workspace, dialect, names)?;
    Ok(workspace.path(FOLDER))
}

/// The lines that hide the user's macros from a header, whose own names are plain words and letters,
/// and those that bring them back. A source may define a letter before an `#include`.
fn hiding(defines: &[String]) -> (String, String) {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let given = defines.iter().filter_map(|it| it.split(|c| !is_in_name(c)).next());
    let given = given.filter(|name| name.starts_with(|c: char| c.is_ascii_alphabetic()));
    let lines = |name| {
        let hide = format!("#pragma push_macro(\"{name}\")\n#undef {name}\n");
        (hide, format!("#pragma pop_macro(\"{name}\")\n"))
    };
    given.map(String::from).chain(('A'..='Z').map(String::from)).map(lines).unzip()
}

/// Makes the usual headers among `names` exist, and says whether one was new.
pub fn forward_includes<'n>(
    workspace: &Workspace,
    dialect: Dialect,
    names: impl Iterator<Item = &'n str>,
) -> Result<bool, Error> {
    let rows = match dialect {
        Dialect::Cuda => [COMMON_NAMES, HOST_NAMES, CUDA_NAMES, CUDA_LIBRARIES].concat(),
        Dialect::Sycl => [COMMON_NAMES, HOST_NAMES, SYCL_NAMES].concat(),
    };
    let mut added = false;
    for name in names.filter(|name| !name.contains("..") && !name.ends_with('/')) {
        let covers =
            |known: &str| known == name || (known.ends_with('/') && name.starts_with(known));
        let row = rows.iter().find(|row| row.0.split(' ').any(covers));
        let path = format!("{FOLDER}/{name}");
        if let Some(&(_, ours)) = row.filter(|_| !workspace.path(&path).exists()) {
            let text = if ours.is_empty() { String::new() } else { format!("#include <{ours}>\n") };
            workspace.write(path, &text)?;
            added = true;
        }
    }
    Ok(added)
}

/// The names in the `#include` lines of `text`.
pub fn included_by(text: &str) -> impl Iterator<Item = &str> {
    let directives = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
    directives
        .filter_map(|it| it.trim_start().strip_prefix("include")?.split(['<', '>', '"']).nth(1))
}

/// The header that clang stopped at.
pub fn missing_in(log: &str) -> impl Iterator<Item = &str> {
    log.lines().filter_map(|line| line.split_once("' file not found")?.0.rsplit('\'').next())
}
