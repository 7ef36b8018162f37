//! Makes `docs/support.md`, by building and differentiating a kernel for each feature.

use std::fmt::Write;

use kerngrad::{Kernel, Language, Mode, Request, Source, Standard, Target};

use super::page::root;
use crate::case::{self, Case};

/// Sections that start with `## `, and lines of `feature | a test kernel's file, or source`.
const FEATURES: &str = include_str!("features.txt");
const TARGETS: [Target; 5] = [Target::OpenCl, Target::SpirV, Target::Cuda, Target::Sycl, Target::C];
const UPDATE: &str = "KERNGRAD_TEST_UPDATE";

const HEAD: &str = "# What is supported

The tests make this page: they build a kernel for each feature, and generate it and its forward and
reverse derivatives for each device. A feature with a link is also run against finite differences of an
independent build, on [the devices that are there](../crates/kerngrad/tests/kernels/README.md).

| entry | meaning |
|---|---|
| yes | the kernel and both derivatives |
| split | as yes, but its reverse derivative needs split mode |
| primal | the kernel alone; its derivative is refused at its line |
| no | the kernel is refused |

The pages on [CUDA and SYCL](languages.md), [OpenCL 2.0](opencl2.md) and [images](images.md) list
single functions and types. [SPIR-V](spirv.md#refusals) that is read has the features of its source,
except for those refused there.
";

const COLUMNS: &str =
    "| feature | `opencl` | as SPIR-V | `cuda` | `sycl` | `cpu` |\n|---|---|---|---|---|---|";

#[test]
fn the_page_of_support_is_current() {
    let (mut page, mut language) = (String::from(HEAD), Language::OpenCl);
    for line in FEATURES.lines().filter(|line| !line.is_empty()) {
        if let Some((feature, kernel)) = line.split_once(" | ") {
            writeln!(page, "| {} |", row(language, feature, kernel)).unwrap();
        } else {
            language = match line {
                "## CUDA" => Language::Cuda,
                "## SYCL" => Language::Sycl,
                _ => Language::OpenCl,
            };
            writeln!(page, "\n{line}\n\n{COLUMNS}").unwrap();
        }
    }
    let path = root().join("docs/support.md");
    if std::env::var_os(UPDATE).is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "set {UPDATE} to write:\n{page}");
}

fn row(language: Language, feature: &str, kernel: &str) -> String {
    let (title, built) = if kernel.contains(' ') {
        let source = Source::new(language, kernel.replace("\\n", "\n")).standard(Standard::Cl20);
        let built = source.build().and_then(|bundle| bundle.kernel("k"));
        (feature.into(), built.map(|kernel| (kernel, None)))
    } else {
        let case = Case::read(&case::folder().join(kernel), 1);
        let built = case.kernel(&case.source()).map(|kernel| (kernel, Some(case)));
        (format!("[{feature}](../crates/kerngrad/tests/kernels/{kernel})"), built)
    };
    let entries = match built {
        Ok((kernel, case)) => entries(&kernel, case.as_ref()),
        Err(error) => {
            println!("{feature}: {error}");
            ["no"; TARGETS.len()]
        }
    };
    format!("{title} | {}", entries.join(" | "))
}

fn entries(kernel: &Kernel, case: Option<&Case>) -> [&'static str; TARGETS.len()] {
    let derive = |mode| {
        let named =
            |case: &Case| Request::new(mode).wrt(case.positions("wrt")).of(case.positions("of"));
        let derivative = kernel.derivative(&case.map_or(Request::new(mode), named));
        derivative.inspect_err(|error| println!("{error}"))
    };
    let (forward, reverse) = (derive(Mode::Forward), derive(Mode::Reverse));
    let (entry, backward) =
        if reverse.is_ok() { ("yes", reverse) } else { ("split", derive(Mode::Split)) };
    TARGETS.map(|target| {
        let emits = [&forward, &backward]
            .map(|it| it.as_ref().is_ok_and(|it| it.emit_bytes(target).is_ok()));
        match kernel.emit_bytes(target) {
            Err(_) => "no",
            Ok(_) if emits == [true; 2] => entry,
            Ok(_) => "primal",
        }
    })
}
