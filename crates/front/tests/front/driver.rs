//! Sources, options and clang's own errors.

use std::fs;

use kerngrad_front::{Error, Options, Source, Standard, read_opencl};
use kerngrad_ir::Op;

use crate::{insts, read, read_as, try_read};

#[test]
fn a_syntax_error_is_reported_in_clangs_words() {
    let Err(Error::Rejected { log }) = try_read("\nkernel void k() { x = 1; }", None) else {
        panic!("the source was accepted");
    };
    assert!(log.starts_with("test.cl:2:19: error: use of undeclared identifier 'x'"), "{log}");
}

#[test]
fn macros_and_includes_are_found_and_lines_name_their_file() {
    let folder = tempfile::tempdir().unwrap();
    let (main, library) = (folder.path().join("-é main.cl"), folder.path().join("library"));
    fs::create_dir(&library).unwrap();
    fs::write(library.join("far.h"), "\n\nfloat twice(float x) { return x + x; }").unwrap();
    fs::write(folder.path().join("near.h"), "#include <far.h>").unwrap();
    let text = b"// caf\xe9\r\n#include \"near.h\"\r\nkernel void NAME(global float* y) { *y = twice(1); }";
    fs::write(&main, text).unwrap();
    let options = Options {
        defines: vec!["NAME=k".into()],
        include_dirs: vec![library.clone()],
        ..Options::default()
    };

    let module = read_opencl(&Source::from_file(&main).unwrap(), &options).unwrap();

    let place = |function: &str, wanted: fn(&Op) -> bool| {
        let insts = insts(module.function(function).unwrap());
        let location = insts.iter().find(|inst| wanted(&inst.op)).unwrap().location;
        (module.files[location.file as usize].clone().into(), location.line)
    };
    assert_eq!(place("k", |op| matches!(op, Op::Call(_))), (main, 3));
    assert_eq!(place("twice", |op| *op == Op::Add), (library.join("far.h"), 3));
    assert_eq!(module.files.len(), 2);
}

#[test]
fn a_name_with_quotes_is_kept() {
    let source = Source::from_text("a \"b\"\\c", "\u{feff}kernel void k() {}");
    let module = read_opencl(&source, &Options::default()).unwrap();
    assert_eq!(module.files, [source.name()]);
}

#[test]
fn the_standard_follows_the_options_and_the_source() {
    let named = "#define JOIN(a, b) a##b\n\
        #define EXPAND(a, b) JOIN(a, b)\n kernel void EXPAND(v, __OPENCL_VERSION__)(global int* y)";
    let name = |body: &str, standard| {
        read_as(&format!("{named} {body}"), standard).functions[0].name.clone()
    };
    assert_eq!(name("{}", None), "v120");
    assert_eq!(name("{}", Some(Standard::Cl20)), "v200");
    assert_eq!(name("{ /* __enzyme_ */ }", None), "v300");
    assert_eq!(name("{ *y = work_group_reduce_add(1); }", None), "v300");
    assert_eq!(name("{ global atomic_int* n = y; }", None), "v300");
}

#[test]
fn extensions_that_cannot_be_translated_are_not_advertised() {
    let text = "#if !defined(cl_amd_media_ops) && !defined(cl_intel_subgroups)\nkernel void k() {}\n#endif";
    assert_eq!(read(text).kernels().count(), 1);
}
