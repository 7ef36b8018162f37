//! What the processor and its memory offer.

use crate::{Api, Class, DeviceInfo, Error, Result, Vendor};

/// Names the instructions to use, in place of the best that the processor has.
const VARIABLE: &str = "KERNGRAD_CPU_ISA";

/// The back end's `Target::C` has the same.
const MAX_GROUP_SIZE: u64 = 8192;
const LOCAL_MEMORY: u64 = 1 << 20;
/// For a system that does not say.
const USUAL_MEMORY: u64 = 4 << 30;

/// A set of vector instructions, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Isa {
    Avx512,
    Avx2,
    Neon,
    /// Whatever the compiler assumes of every processor of this kind.
    Baseline,
}

impl Isa {
    const ALL: [Self; 4] = [Self::Avx512, Self::Avx2, Self::Neon, Self::Baseline];

    pub fn chosen() -> Result<Self> {
        let asked = std::env::var(VARIABLE).unwrap_or_default();
        let offered = || Self::ALL.into_iter().filter(|isa| isa.is_offered());
        offered().find(|isa| asked.is_empty() || asked.eq_ignore_ascii_case(isa.name())).ok_or_else(
            || {
                let names = Vec::from_iter(offered().map(Self::name)).join(", ");
                Error::Invalid(format!("{VARIABLE} is `{asked}`, but this processor has: {names}"))
            },
        )
    }

    fn name(self) -> &'static str {
        match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
            Self::Baseline => "baseline",
        }
    }

    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Avx512 => &["-march=x86-64-v4", "-mprefer-vector-width=512"],
            Self::Avx2 => &["-march=x86-64-v3"],
            Self::Neon | Self::Baseline => &[],
        }
    }

    fn is_offered(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        macro_rules! has {
            ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
        }
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => has!("avx2" "fma" "bmi1" "bmi2" "f16c" "lzcnt" "movbe"),
            Self::Neon => cfg!(target_arch = "aarch64"),
            other => other == Self::Baseline,
        }
    }
}

pub fn describe(isa: Isa) -> DeviceInfo {
    let memory = physical_memory().unwrap_or(USUAL_MEMORY);
    DeviceInfo {
        api: Api::Cpu,
        index: 0,
        name: format!("{}, {}", model().as_deref().unwrap_or("CPU"), isa.name()),
        platform: "kerngrad".into(),
        vendor: Vendor::Other,
        class: Class::Cpu,
        extensions: Vec::new(),
        opencl_c: None,
        compute_capability: None,
        sub_groups: true,
        double: true,
        spirv: false,
        max_group_size: MAX_GROUP_SIZE,
        max_group_shape: [MAX_GROUP_SIZE; 3],
        local_memory: LOCAL_MEMORY,
        global_memory: memory,
        max_allocation: memory / 2,
    }
}

fn model() -> Option<String> {
    use std::io::{BufRead, BufReader};
    let lines = BufReader::new(std::fs::File::open("/proc/cpuinfo").ok()?).lines();
    let line = lines.map_while(Result::ok).find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().into())
}

fn physical_memory() -> Option<u64> {
    // SAFETY: `sysconf` only answers.
    let ask = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok();
    ask(libc::_SC_PHYS_PAGES)?.checked_mul(ask(libc::_SC_PAGESIZE)?)
}
