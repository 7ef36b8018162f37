use std::ffi::OsString;

use crate::sandbox::{Ran, Sandbox};

const OPENCL: &str = "// Größe\n#include \"f.h\"\n#define TWICE(v) \\\n  (2 * (v))
kernel void k(global float* x) {\n  *x = TWICE(F(*x));\n}\n";
const HEADER: &str = "#define F(v) ((v) * \\\n (v)) // Größe\n";

fn both_languages() -> [(&'static str, String); 2] {
    let cuda = OPENCL.replace("kernel void k(global", "__global__ void k(");
    [("k.cl", OPENCL.into()), ("k.cu", cuda + "#include <vector>\nstd::vector<int> host;\n")]
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

/// Every way at once that goes with one encoding, for a source and for its header.
fn as_saved(text: &str) -> [(Vec<u8>, Vec<u8>); 4] {
    let windows = |text: &str| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n")).into();
    let latin = |text: &str| text.replace('\n', "\r").chars().map(|it| it as u8).collect();
    [
        (windows(text), windows(HEADER)),
        (latin(text), latin(HEADER)),
        (utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes), HEADER.into()),
        (utf16(text, u16::to_be_bytes), HEADER.into()),
    ]
}

#[test]
fn line_ends_and_encodings_change_neither_the_derivative_nor_the_lines() {
    let sandbox = Sandbox::new();
    for (name, text) in both_languages() {
        let results = |source: &[u8], header: &[u8]| {
            sandbox.write(name, source);
            sandbox.write("f.h", header);
            ["diff", "explain"].map(|command| sandbox.ok(&format!("{command} {name}")))
        };
        let clean = results(text.as_bytes(), HEADER.as_bytes());
        assert!(clean[1].contains(":6: *x = TWICE(F(*x));\n"), "{}", clean[1]);
        for (source, header) in as_saved(&text) {
            assert_eq!(results(&source, &header), clean, "{}", source.escape_ascii());
        }
    }
}

#[cfg(unix)]
#[test]
fn any_path_will_do() {
    use std::os::unix::ffi::OsStringExt;
    let folders =
        ["Übung 1 (copy)", "-o", "@list", "a\"b\\c'*/$(d);\n#error e"].map(OsString::from);
    let latin = OsString::from_vec(b"\xdcbung".into());
    let sandbox = Sandbox::new();
    for folder in folders.into_iter().chain([latin]).map(std::path::PathBuf::from) {
        let inside = sandbox.path("").join(&folder);
        std::fs::create_dir_all(&inside).unwrap();
        std::fs::write(inside.join("f.h"), HEADER).unwrap();
        for (name, text) in both_languages() {
            let name = name.to_uppercase();
            std::fs::write(inside.join(&name), text).unwrap();
            // A checked build holds the path, for its reports.
            let line = "run --global 1 --arg x=ones:1 --device cpu --sanitize --";
            let ran = Ran::of(sandbox.command(line).arg(folder.join(name)));
            assert_eq!(ran.out, "x = [2]\n", "{folder:?}: {}", ran.log);
        }
    }
}
