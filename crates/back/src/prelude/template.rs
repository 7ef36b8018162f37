//! The templates in `helpers/`, and which of them a target sees.
//!
//! A template starts at a line `//@ NAME AXES…`, where the axes (`variant`, `space`, `type`) are what
//! tells its instances apart. In its text, `@NAME` is the matching instance of any template and
//! `$WORD` is a fact about the instance; `helper.rs` lists those. A template that has the name of a
//! math or integer built-in takes its place.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{Dialect, SubGroups, Target};

pub struct Template {
    pub axes: Vec<&'static str>,
    pub text: &'static str,
}

type File = LazyLock<FxHashMap<&'static str, Template>>;

macro_rules! files {
    ($($name:ident = $path:literal,)*) => {
        $(static $name: File = LazyLock::new(|| parse(include_str!($path)));)*
    };
}

files! {
    C_MEMORY = "helpers/c_memory.h",
    C_SCALARS = "helpers/c_scalars.h",
    C_VECTORS = "helpers/c_vectors.h",
    COMMON = "helpers/common.h",
    OPENCL = "helpers/opencl.h",
    CPP = "helpers/cpp.h",
    CUDA = "helpers/cuda.h",
    CUDA_MATH = "helpers/cuda_math.h",
    EMULATED = "helpers/emulated.h",
    NATIVE = "helpers/native.h",
    SHUFFLES = "helpers/shuffles.h",
    SYCL = "helpers/sycl.h",
    TURNS = "helpers/turns.h",
    WARPS = "helpers/warps.h",
}

fn parse(file: &'static str) -> FxHashMap<&'static str, Template> {
    let template = |section: &'static str| {
        let (header, text) = section.split_once('\n')?;
        let mut words = header.split_whitespace();
        Some((words.next()?, Template { axes: words.collect(), text: text.trim() }))
    };
    file.split("//@").skip(1).filter_map(template).collect()
}

/// The first template of this name in the target's files, from the most to the least specific.
pub fn find(target: &Target, name: &str) -> Option<&'static Template> {
    let sub_groups: &[&'static File] = match target.sub_groups {
        SubGroups::Emulated | SubGroups::Vectors => &[],
        SubGroups::Warps => &[&WARPS, &SHUFFLES],
        SubGroups::Intel | SubGroups::Khronos => &[&NATIVE, &SHUFFLES],
    };
    let dialect: &[&'static File] = match target.dialect {
        Dialect::OpenCl => &[&OPENCL],
        Dialect::Cuda => &[&CUDA, &CUDA_MATH, &CPP],
        Dialect::Sycl => &[&SYCL, &CPP],
        Dialect::C => &[&C_MEMORY, &C_SCALARS, &C_VECTORS, &CUDA_MATH, &CPP],
    };
    let turns: &[&'static File] = if target.max_group_size.is_none() { &[&TURNS] } else { &[] };
    [sub_groups, dialect, turns, &[&EMULATED, &COMMON]]
        .concat()
        .into_iter()
        .find_map(|file| file.get(name))
}

pub fn has_helper(target: &Target, name: &str) -> bool {
    find(target, name).is_some()
}

/// Settles `#ifdef __NV_CL_C_VERSION` where the target says whose device it is.
pub fn choose_vendor(text: &str, target: &Target) -> String {
    let nvidia = match (target.dialect, target.sub_groups) {
        (Dialect::Cuda, _) | (_, SubGroups::Warps) => true,
        (Dialect::Sycl, _) | (_, SubGroups::Intel) => false,
        _ => return text.to_owned(),
    };
    let mut keeping_arm = None;
    let keep = |line: &&str| {
        keeping_arm = match (*line, keeping_arm) {
            ("#ifdef __NV_CL_C_VERSION", _) => Some(nvidia),
            ("#else", Some(_)) => Some(!nvidia),
            ("#endif", Some(_)) => None,
            _ => return keeping_arm != Some(false),
        };
        false
    };
    text.lines().filter(keep).collect::<Vec<_>>().join("\n")
}
