use std::process::Command;

use serde_json::Value;

#[test]
fn every_workload_is_right_at_the_smallest_size() {
    let json = concat!(env!("CARGO_TARGET_TMPDIR"), "/bench.json");
    let output = Command::new(env!("CARGO_BIN_EXE_kerngrad-bench"))
        .args(["--size", "check", "--repeats", "1", "--json", json])
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{text}");

    let report: Value = serde_json::from_str(&std::fs::read_to_string(json).unwrap()).unwrap();
    let rows = report["rows"].as_array().unwrap();
    assert!(rows.len() >= 8, "{text}");
    for row in rows {
        for column in ["translated", "adjoint", "forward"] {
            assert_eq!(row[column]["status"], "right", "{text}");
        }
    }
}
