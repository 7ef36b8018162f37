//! The check of a launch that a program holds in memory.

use clap::Parser;
use kerngrad::{Kernel, Parameter, Queue};

use super::stage::Stage;
use crate::command::array::Array;
use crate::command::failure::{Failure, Result};
use crate::command::options::LaunchOptions;
use crate::command::value::Value;

/// One argument, as the kernel lays it out.
#[derive(Debug)]
pub enum HostArgument {
    /// The contents of a buffer.
    Buffer(Vec<u8>),
    /// A scalar, vector or struct.
    Value(Vec<u8>),
    /// So many elements of local memory.
    Local(usize),
}

/// What `kerngrad check` would print, and whether it would succeed.
#[derive(Debug)]
pub struct Checked {
    /// Whether the verdict is `pass`.
    pub has_passed: bool,
    /// The findings, the verdict, and any way out.
    pub lines: Vec<String>,
}

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: LaunchOptions,
}

/// As `kerngrad check` with these `flags`, which give the range and choose the derivative. An error
/// means that there is no verdict.
///
/// # Safety
///
/// As for [`Kernel::differences`].
#[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
pub unsafe fn check_launch(
    kernel: &Kernel,
    queue: &Queue,
    args: Vec<HostArgument>,
    flags: &[String],
) -> Result<Checked> {
    let words = ["check", "-"].into_iter().chain(flags.iter().map(String::as_str));
    let Flags { options } =
        Flags::try_parse_from(words).map_err(|cause| Failure::wrong_call(cause.to_string()))?;
    let args = kernel.parameters().iter().zip(args).map(value).collect::<Result<_>>()?;
    let stage = || Ok(Stage::with_values(&options, kernel.clone(), queue.clone(), args));
    let mut lines = Vec::new();
    let report = super::investigate(&options, kernel, stage, &mut |line| {
        lines.push(line);
        Ok(())
    })?;
    lines.extend(report.lines());
    let failure = report.outcome().err();
    lines.extend(failure.as_ref().map(Failure::to_string));
    Ok(Checked { has_passed: failure.is_none(), lines })
}

fn value((parameter, argument): (&Parameter, HostArgument)) -> Result<Value> {
    let layout = parameter.layout();
    let array = |bytes, count| {
        let zeros = Array::zeros(layout, count);
        let no_room = || Failure::refusal(format!("there is no room for a copy of `{parameter}`"));
        zeros.map(|zeros| Array { bytes, ..zeros }).ok_or_else(no_room)
    };
    match argument {
        HostArgument::Buffer(bytes) => {
            let count = bytes.len().checked_div(layout.size());
            array(bytes, count).map(Value::Buffer)
        }
        HostArgument::Value(bytes) => array(bytes, None).map(Value::Direct),
        HostArgument::Local(count) => Ok(Value::Local(count)),
    }
}
