//! The library and the command, on every device. `tests/kernels/README.md` has the settings.

#![expect(unsafe_code, reason = "tests launch kernels that are written to stay in bounds")]

mod bad_input;
mod builtin_values;
mod bundles;
mod case;
mod check;
mod command;
mod common;
mod cpu;
mod custom;
mod determinism;
mod devices;
mod enqueue;
mod estimates;
mod groups;
mod help;
mod higher;
mod images;
mod indices;
mod jacobian;
mod kernels;
mod languages;
mod library;
mod limits;
mod manual;
mod meter;
mod names;
mod opencl2;
mod oracle;
mod pipes;
mod probe;
mod recordings;
mod recovery;
mod rules;
mod sandbox;
mod saved;
mod spirv;
mod trial;
mod tuning;

use kerngrad_testing::skip;
