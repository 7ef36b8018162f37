//! The `kerngrad` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    kerngrad::command::main(std::env::args_os()).into()
}
