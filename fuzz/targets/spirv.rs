//! A SPIR-V module is read or refused.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = kerngrad_front::read_spirv(bytes, "fuzz.spv");
});
