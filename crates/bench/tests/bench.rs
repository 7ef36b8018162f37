use std::ffi::OsStr;
use std::fs::read_to_string;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// What it printed. Oclgrind reports races and bad accesses there, and carries on.
fn bench(args: &[&dyn AsRef<OsStr>]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kerngrad-bench"));
    let output = command.args(args).env("OCLGRIND_DATA_RACES", "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && !text.contains("\n\tKernel:"), "{text}");
    text.into_owned()
}

fn selectors() -> Vec<String> {
    match std::env::var("KERNGRAD_TEST_DEVICES") {
        Ok(list) => list.split(',').map(str::to_owned).collect(),
        Err(_) => kerngrad::Device::all().iter().map(kerngrad::Device::selector).collect(),
    }
}

#[test]
fn every_workload_is_right_on_every_device_and_its_report_can_be_redrawn() {
    let [json, markdown, chart] = ["bench.json", "bench.md", "bench.svg"]
        .map(|name| Path::new(env!("CARGO_TARGET_TMPDIR")).join(name));
    let selectors = selectors();
    assert!(!selectors.is_empty(), "the tests need an OpenCL or CUDA device");
    for device in selectors {
        let text =
            bench(&[&"--device", &device, &"--size=check", &"--repeats=0", &"--json", &json]);
        let report: Value = serde_json::from_str(&read_to_string(&json).unwrap()).unwrap();
        let rows = report["rows"].as_array().unwrap();
        assert_eq!(rows.len(), 12, "{text}");
        for row in rows {
            for column in ["translated", "adjoint", "forward"] {
                assert_eq!(row[column]["status"], "right", "{text}");
            }
        }
    }

    bench(&[&"--from", &json, &json, &"--markdown", &markdown, &"--chart", &chart]);
    let [markdown, chart] = [markdown, chart].map(|path| read_to_string(path).unwrap());
    for words in ["| `wave` |", "mean, first 8", "mean, further 4"] {
        assert_eq!(markdown.matches(words).count(), 2, "{markdown}");
    }
    assert_eq!(chart.matches(">wave<").count(), 1, "{chart}");
    assert_eq!(chart.matches("x</text>").count(), 2 * 12, "{chart}");
}

#[test]
fn seeds_in_one_launch_match_separate_launches() {
    let device = &selectors()[0];
    let text =
        bench(&[&"--device", device, &"--size=check", &"--repeats=0", &"--width=2", &"duffing"]);
    assert_eq!(
        text.lines().filter(|line| line.starts_with("duffing") && line.ends_with('x')).count(),
        2
    );
}

#[test]
fn the_lattice_benchmark_finds_its_results_right() {
    let text = bench(&[&"--device=cpu", &"--size=check", &"--repeats=0", &"--lattice"]);
    assert!(text.contains("generated ÷ faster staples") && !text.contains("NaN"), "{text}");
}
