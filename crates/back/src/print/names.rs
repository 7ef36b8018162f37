//! Identifiers that are unique in their scope and mean nothing to any target.

use std::sync::LazyLock;

use kerngrad_ir::MathFn;
use rustc_hash::{FxHashMap, FxHashSet};

const LONGEST: usize = 48;

/// What C++ and CUDA let nobody declare.
const KEYWORDS: &str = "
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long main mutable namespace new noexcept not
    not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq blockDim blockIdx gridDim threadIdx warpSize";

/// Functions with C linkage that CUDA declares and OpenCL does not.
const CUDA_FUNCTIONS: &str = "
    clock erfcinv erfcx erfinv free j0 j1 jn malloc memcpy memset nearbyint norm norm3d norm4d
    normcdf normcdfinv rnorm scalbn y0 y1 yn";

/// What OpenCL C lets nobody declare, besides its types of numbers.
const OPENCL_KEYWORDS: &str = "
    constant generic global kernel local main pipe printf private read_only read_write restrict
    vec_step write_only";

/// Names that OpenCL reserves, that are macros somewhere or that generated code calls.
const TAKEN: &str = "
    complex imaginary uniform abs abs_diff add_sat all any assert barrier bitselect clz ctz errno
    hadd isequal isgreater isgreaterequal isless islessequal islessgreater isnotequal isordered
    isunordered lgamma_r linux mad24 mad_hi mad_sat math_errhandling max mem_fence memcpy min
    mul24 mul_hi nan offsetof popcount prefetch remquo rhadd rotate select shuffle shuffle2 sincos
    stderr stdin stdout sub_sat unix upsample i386";

const NUMBER_TYPES: &str =
    "bool char double float half int long quad short uchar uint ulong ushort";

const PREFIXES: &[&str] = &[
    "as_",
    "async_work_",
    "atom_",
    "atomic",
    "cl_",
    "cles_",
    "convert_",
    "cuda",
    "get_",
    "intel_",
    "kg_",
    "read_image",
    "sub_group_",
    "vload",
    "vstore",
    "work_group_",
    "write_image",
];

static RESERVED: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
    let words = [KEYWORDS, OPENCL_KEYWORDS, TAKEN].into_iter().flat_map(str::split_whitespace);
    let math = MathFn::ALL.iter().flat_map(|name| {
        let prefixed = ["", "fast_", "half_", "native_"].map(|prefix| format!("{prefix}{name}"));
        prefixed.into_iter().chain([format!("{name}f")])
    });
    words.map(String::from).chain(number_types()).chain(math).collect()
});

fn number_types() -> impl Iterator<Item = String> {
    let with_lanes = |name| ["", "2", "3", "4", "8", "16"].map(|lanes| format!("{name}{lanes}"));
    NUMBER_TYPES.split_whitespace().flat_map(with_lanes)
}

/// Whether some driver may reject a kernel of this name, or build it under another.
pub fn is_reserved(name: &str) -> bool {
    RESERVED.contains(name) || !can_name_cuda_kernel(name)
}

pub fn can_name_opencl_kernel(name: &str) -> bool {
    !OPENCL_KEYWORDS.split_whitespace().any(|word| word == name)
        && !number_types().any(|word| word == name && !word.starts_with("quad"))
}

pub fn can_name_cuda_kernel(name: &str) -> bool {
    ![KEYWORDS, CUDA_FUNCTIONS].into_iter().flat_map(str::split_whitespace).any(|word| word == name)
}

/// `hint` without what an identifier cannot hold, and without the underscores that C reserves.
pub fn identifier(hint: &str) -> String {
    let words = hint.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = words.collect::<Vec<_>>().join("_");
    name.truncate(LONGEST);
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("v{name}") }
}

fn unreserved(name: String) -> String {
    let may_be_macro = name.len() > 2 && !name.contains(|c: char| c.is_ascii_lowercase());
    let may_be_type = name.ends_with("_t") && (name.starts_with("image") || name.len() > 5);
    if PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || name.starts_with("CLK_") {
        format!("v_{name}")
    } else if may_be_macro || may_be_type || RESERVED.contains(&name) {
        name + "_"
    } else {
        name
    }
}

#[derive(Default)]
pub struct Names {
    taken: FxHashSet<String>,
    /// The names in scope, oldest first, each with its stem and the stem's earlier count.
    stack: Vec<(String, String, usize)>,
    /// How many names in scope each stem has given.
    counts: FxHashMap<String, usize>,
}

impl Names {
    pub fn fresh(&mut self, hint: Option<&str>) -> String {
        let stem = hint.map(|hint| unreserved(identifier(hint))).unwrap_or_default();
        let count = self.counts.entry(stem.clone()).or_default();
        let earlier = *count;
        loop {
            let name = match (stem.as_str(), *count) {
                ("", count) => format!("t{count}"),
                (_, 0) => stem.clone(),
                (_, count) => format!("{}_{count}", stem.trim_end_matches('_')),
            };
            *count += 1;
            if self.taken.insert(name.clone()) {
                self.stack.push((name.clone(), stem, earlier));
                return name;
            }
        }
    }

    pub fn open_scope(&self) -> usize {
        self.stack.len()
    }

    pub fn close_scope(&mut self, scope: usize) {
        for (name, stem, earlier) in self.stack.drain(scope..).rev() {
            self.taken.remove(&name);
            self.counts.insert(stem, earlier);
        }
    }
}
