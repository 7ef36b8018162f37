//! The `kerngrad` command.

use std::process::ExitCode;

#[expect(unsafe_code, reason = "the driver runs the user's kernel unchecked")]
fn main() -> ExitCode {
    // SAFETY: the user answers for the kernel, and this process holds nothing else.
    unsafe { kerngrad::command::main(std::env::args_os()) }.into()
}
