//! Modules that are truncated, corrupt or not for OpenCL.

use kerngrad::{Source, Target};
use kerngrad_front::read_spirv;

use super::producers::Producer;
use crate::case;
use crate::sandbox::Sandbox;

/// `KERNGRAD_TEST_MUTATIONS` asks for another number.
const MUTATIONS: u64 = 1500;

/// A Vulkan compute shader that does nothing. Each row is an opcode and its operands.
const SHADER: &[&[u32]] = &[
    &[17, 1],                                     // OpCapability Shader
    &[14, 0, 1],                                  // OpMemoryModel Logical GLSL450
    &[15, 5, 1, u32::from_le_bytes(*b"main"), 0], // OpEntryPoint GLCompute %1 "main"
    &[16, 1, 17, 1, 1, 1],                        // OpExecutionMode %1 LocalSize 1 1 1
    &[19, 2],                                     // %2 = OpTypeVoid
    &[33, 3, 2],                                  // %3 = OpTypeFunction %2
    &[54, 2, 1, 0, 3],                            // %1 = OpFunction %2 None %3
    &[248, 4],                                    // %4 = OpLabel
    &[253],                                       // OpReturn
    &[56],                                        // OpFunctionEnd
];

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn own_module(text: &str) -> Vec<u8> {
    Source::opencl(text).build().unwrap().emit_bytes(Target::SpirV).unwrap()
}

#[test]
fn other_files_are_refused_for_what_they_are() {
    let encode = |row: &&[u32]| [&[(row.len() as u32) << 16 | row[0]], &row[1..]].concat();
    let header = [0x0723_0203, 0x0001_0000, 0, 5, 0];
    let shader = Vec::from_iter(header.into_iter().chain(SHADER.iter().flat_map(encode)));
    let sandbox = Sandbox::new();
    for (contents, phrase) in [
        (bytes(&shader), "graphics flavour"),
        (bytes(&shader[..12]), "truncated"),
        (b"OpCapability Kernel\n".to_vec(), "magic number"),
        (Vec::new(), "magic number"),
    ] {
        sandbox.write("bad.spv", contents);
        sandbox.fails("diff bad.spv", 1, &["bad.spv", phrase]);
    }
}

#[test]
fn every_truncation_is_refused_and_either_byte_order_read() {
    let module = own_module("kernel void k(global float* x) { if (*x > 0) *x = sin(*x); }");
    for length in 4..module.len() {
        let error = read_spirv(&module[..length], "cut.spv").unwrap_err().to_string();
        assert!(error.contains("truncated"), "at {length} bytes: {error}");
    }
    let swapped = Vec::from_iter(words(&module).into_iter().map(u32::swap_bytes));
    let [little, big] =
        [module, bytes(&swapped)].map(|it| read_spirv(&it, "k.spv").unwrap().module);
    assert_eq!(little.to_string(), big.to_string());
}

/// Mostly changes that leave the instructions whole, since other damage is found at once.
fn mutate(words: &mut Vec<u32>, rng: &mut fastrand::Rng) {
    let next =
        |&at: &usize| Some(at + (words[at] >> 16).max(1) as usize).filter(|&it| it < words.len());
    let starts = Vec::from_iter(std::iter::successors(Some(5), next));
    let [start, other] = [(); 2].map(|()| starts[rng.usize(..starts.len())]);
    let end = next(&start).unwrap_or(words.len());
    let at = rng.usize((start + 1).min(end - 1)..end);
    match rng.u8(..10) {
        0 => words[at] ^= 1 << rng.u8(..32),
        1 => words[at] = [0, 1, u32::MAX, 1 << 31][rng.usize(..4)],
        2 => words[start] = words[start] & !0xffff | words[other] & 0xffff,
        3 => drop(words.drain(start..end)),
        4 => words[other.min(start)..end.max(other)].rotate_right(if other < start {
            end - start
        } else {
            0
        }),
        5..8 => words[at] = words[at].wrapping_add_signed(rng.i32(-4..=4)),
        _ => words[at] = rng.u32(..words[3]),
    }
}

/// Whether the module was read and its kernels translated.
fn translates(module: &[u8]) -> bool {
    let Ok(reading) = read_spirv(module, "mutant.spv") else { return false };
    let translate = |kernel| {
        let flat = [kerngrad_opt::flatten(&reading.module, kernel).ok()?];
        kerngrad_back::emit(&flat, &kerngrad_back::Target::OPENCL).ok()?;
        kerngrad_back::emit_spirv(&flat, &kerngrad_back::Target::OPENCL).ok()
    };
    reading.module.kernels().filter_map(translate).count() > 0
}

#[test]
fn no_mutation_causes_a_panic() {
    let mut modules = Vec::new();
    for case in case::chosen("vectors,exits,cas_histogram,async_tile") {
        modules.push(own_module(&case.text));
        for (producer, flags) in Producer::all().iter().zip(["-O0 -g", "-O2"]) {
            let standard = case.option("std").unwrap_or("CL1.2");
            modules.push(producer.compile(&case.path, &format!("{flags} -cl-std={standard}")));
        }
    }
    let count =
        std::env::var("KERNGRAD_TEST_MUTATIONS").map_or(MUTATIONS, |it| it.parse().unwrap());
    let (mut translated, mut panics) = (0, Vec::new());
    for seed in 0..count {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut words = words(&modules[rng.usize(..modules.len())]);
        (0..rng.u8(1..=2)).for_each(|_| mutate(&mut words, rng));
        match std::panic::catch_unwind(|| translates(&bytes(&words))) {
            Ok(is_translated) => translated += u64::from(is_translated),
            Err(_) => panics.push(seed),
        }
    }
    assert!(panics.is_empty(), "with the seeds {panics:?}");
    assert!(
        0 < translated && translated < count,
        "{translated} of {count} mutants were translated"
    );
}
