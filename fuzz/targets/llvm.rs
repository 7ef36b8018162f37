//! LLVM text is read or refused.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = kerngrad_front::read_llvm(text, "fuzz.cl");
});
