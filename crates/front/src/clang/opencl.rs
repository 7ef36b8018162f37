//! OpenCL C: which version, and which declarations.

use std::ffi::OsString;

use super::workspace::{MAIN_FILE, Workspace};
use super::{Compiled, Job, as_operand, multisample, quoted_folders, with_line_directive};
use crate::{Error, Options, Source, Standard};

const FLAGS: &[&str] = &[
    "-x",
    "cl",
    "--target=spir64",
    "-fstandalone-debug",
    // Drivers only warn of this, where clang 22 gives an error.
    "-Wno-incompatible-pointer-types",
];

/// Extensions that clang advertises and kerngrad lacks. Hiding them makes portable source take its
/// portable branch.
const HIDDEN_EXTENSIONS: &str = "-cl-ext=-cl_amd_media_ops,-cl_amd_media_ops2,\
    -cl_intel_device_side_avc_motion_estimation,-cl_khr_gl_msaa_sharing,\
    -cl_intel_bfloat16_conversions,-cl_intel_required_subgroup_size,\
    -cl_intel_split_work_group_barrier,-cl_intel_subgroup_buffer_prefetch,\
    -cl_intel_subgroup_local_block_io,-cl_khr_subgroup_named_barrier,\
    -__opencl_c_ext_image_unorm_int_2_101010,-__opencl_c_ext_image_unsigned_10x6_12x4_14x2,\
    -cl_khr_mipmap_image,-cl_khr_mipmap_image_writes,\
    -cl_khr_integer_dot_product,-__opencl_c_integer_dot_product_input_4x8bit,\
    -__opencl_c_integer_dot_product_input_4x8bit_packed,\
    -cl_khr_kernel_clock,-__opencl_c_kernel_clock_scope_device,\
    -__opencl_c_kernel_clock_scope_work_group,-__opencl_c_kernel_clock_scope_sub_group";
const INTEL_SUB_GROUPS: &str = ",-cl_intel_subgroups,-cl_intel_subgroups_short,\
    -cl_intel_subgroups_char,-cl_intel_subgroups_long";

/// Prefixes of built-ins that the quick set of declarations, or OpenCL C 1.2, lacks.
const LATER_BUILT_INS: &[&str] = &[
    "sub_group_",
    "intel_sub_group_",
    "work_group_",
    "get_sub_group_",
    "get_max_sub_group_",
    "get_num_sub_groups",
    "get_local_linear_id",
    "get_global_linear_id",
    "atomic_",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Declarations {
    /// Clang's built-in tables.
    Quick,
    /// The whole of `opencl-c.h`, which takes several times as long.
    Complete,
}

/// Compiles `source` to unoptimised LLVM text.
pub fn compile_opencl(source: &Source, options: &Options) -> Result<Compiled, Error> {
    let default = if names_enzyme(source) { Standard::Cl30 } else { Standard::Cl12 };
    match compile(source, options, default, Declarations::Quick) {
        Err(Error::Rejected { log }) if lacks_built_in(&log) => {
            compile(source, options, Standard::Cl30, Declarations::Complete)
        }
        Err(Error::Rejected { log }) => {
            Err(multisample::refusal(source.name(), &log).unwrap_or(Error::Rejected { log }))
        }
        result => result,
    }
}

fn names_enzyme(source: &Source) -> bool {
    source.text().contains("__enzyme_")
}

fn lacks_built_in(log: &str) -> bool {
    let mut undeclared = ["undeclared identifier '", "unknown type name '"]
        .into_iter()
        .flat_map(|complaint| log.split(complaint).skip(1));
    undeclared.any(|name| LATER_BUILT_INS.iter().any(|prefix| name.starts_with(prefix)))
}

fn compile(
    source: &Source,
    options: &Options,
    default: Standard,
    declarations: Declarations,
) -> Result<Compiled, Error> {
    let standard = options.standard.unwrap_or(default);
    let needs_workspace = !options.include_files.is_empty() || source.plain_file() != source.path();
    let workspace = needs_workspace.then(|| Workspace::with(options)).transpose()?;
    let mut flags = Vec::from_iter(FLAGS.iter().map(OsString::from));
    flags.extend(language_flags(standard, declarations).into_iter().map(OsString::from));
    let crash_help = crash_help(source, standard);
    let text = with_line_directive(source.name(), source.text());
    let (file, input) = match (source.plain_file(), &workspace) {
        (Some(path), _) => (as_operand(path), String::new()),
        (None, None) => ("-".into(), text),
        // For standard input, clang would look in the current folder before all others.
        (None, Some(workspace)) => {
            flags.extend(quoted_folders(source, workspace));
            (workspace.write(MAIN_FILE, &text)?, String::new())
        }
    };
    let job = Job { flags, options, workspace: workspace.as_ref(), keeps_unused: true, crash_help };
    job.compile(&file, input)
}

fn language_flags(standard: Standard, declarations: Declarations) -> Vec<String> {
    let mut flags = vec![
        format!("-cl-std={}", standard.name()),
        format!("-D__OPENCL_VERSION__={}", standard.number()),
        "-Xclang".into(),
    ];
    if declarations == Declarations::Quick {
        flags.push(format!("{HIDDEN_EXTENSIONS}{INTEL_SUB_GROUPS}"));
    } else {
        let complete = [HIDDEN_EXTENSIONS, "-cl-no-stdinc", "-Xclang", "-finclude-default-header"];
        flags.extend(complete.map(String::from));
    }
    flags
}

fn crash_help(source: &Source, standard: Standard) -> &'static str {
    match (names_enzyme(source), standard) {
        (true, Standard::Cl12) => "a function passed to `__enzyme_*` needs CL2.0 or CL3.0",
        (true, _) => "to pass a struct by value, declare `__enzyme_*` with a full prototype",
        (false, _) => super::TRY_ANOTHER,
    }
}
