//! Damaged LLVM text is refused or read, and never causes a panic.

use super::read_llvm;
use crate::{Options, Source, Standard, clang};

const ROUNDS: usize = 150;
const SOURCE: &str = r#"
typedef struct { char tag; float3 v; } Row;
constant Row rows[2] = {{1, (float3)(2)}};
Row first(Row row, bool flag) { return flag ? row : rows[1]; }
kernel void k(global float4* y, global int* n, read_only image2d_t image) {
    local float tile[4];
    for (int i = 0; i < *n && i < 4; i++) tile[i] = fma(y[i][i], 2, first(rows[i], i).v.z);
    switch (__sync_val_compare_and_swap(n, 1, 2)) { case 1: printf("%s %f", "x", tile[1]); }
    y[1].xz = shuffle(*y > 0 ? *y : read_imagef(image, (int2)(0)), (uint2)(*n));
    vstore3(clamp(y->wzy, 0.0f, sub_group_reduce_add(1.0f)), 0, tile);
}"#;

#[test]
fn damaged_text_never_panics() {
    let options = Options { standard: Some(Standard::Cl20), ..Options::default() };
    let text = clang::compile_opencl(&Source::from_text("test.cl", SOURCE), &options).unwrap().text;
    assert_eq!(read_llvm(&text, "test.cl").unwrap().module.functions.len(), 2);
    let words: Vec<&str> = text.split_inclusive([' ', '\n', ',', '(']).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refusals = 0;
    for _ in 0..ROUNDS {
        let mut damaged = words.clone();
        for _ in 0..4 {
            let at = random.usize(..words.len());
            // A word that starts alike often leaves the text well formed, and so gets further.
            let alike = words.iter().filter(|word| word.get(..1) == words[at].get(..1));
            damaged[at] = random.choice(alike.copied().chain([""]).collect::<Vec<_>>()).unwrap();
        }
        let reading = read_llvm(&damaged.concat(), "test.cl");
        refusals += usize::from(reading.map_or(true, |reading| !reading.refused.is_empty()));
    }
    assert!(0 < refusals && refusals < ROUNDS);
}

#[test]
fn endless_nesting_is_refused() {
    let kernel =
        |ty: &str| format!("define spir_kernel void @k() {{\n%a = alloca {ty}\nret void\n}}\n");
    let deep = kernel(&"[1 x ".repeat(100_000));
    let circular = format!("%T = type {{ %T }}\n{}", kernel("%T"));
    for text in [deep, circular] {
        let reading = read_llvm(&text, "test.cl").unwrap();
        assert!(reading.refused[0].1.message.contains("nested"), "{:?}", reading.refused);
    }
}

#[test]
fn a_launcher_of_a_missing_block_is_refused() {
    let text =
        "define spir_kernel void @__k_block_invoke_kernel(ptr addrspace(4) %0) {\nret void\n}
define spir_kernel void @k() {
call void @__k_block_invoke_kernel(ptr addrspace(4) null)\nret void\n}\n";
    let refused = read_llvm(text, "test.cl").unwrap().refused;
    assert_eq!(refused[0].1.message, "`__k_block_invoke` is called but not defined");
}

#[test]
fn scopes_that_enclose_each_other_end() {
    let text = "define spir_kernel void @k() !dbg !0 {\nret void\n}
!0 = distinct !DISubprogram(name: \"k\", scope: !1)
!1 = !DINamespace(name: \"inner\", scope: !0)\n";
    assert_eq!(read_llvm(text, "test.cl").unwrap().module.functions[0].name, "k");
}
