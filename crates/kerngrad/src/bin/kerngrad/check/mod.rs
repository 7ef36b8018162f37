//! `check`: a derivative against central differences of its kernel.
//!
//! Each input is dealt into directions. A [probe] moves the input along one, and
//! [estimates](estimate) every output's slope without looking at the derivative. The derivative is
//! then [compared](compare) with the slopes that could be measured, and a [finding] weighs the rest.

mod compare;
mod device;
mod estimate;
mod finding;
mod probe;
mod report;
mod subject;
#[cfg(test)]
mod tests;

use kerngrad::{Derivative, ErrorKind, Kernel};

use self::device::OnDevice;
use crate::failure::Result;
use crate::options::{LaunchOptions, Mode};
use crate::output;

pub fn check(options: &LaunchOptions) -> Result<()> {
    let kernel = options.derivative.source.kernel()?;
    let (derivative, mode) = derivative(options, &kernel)?;
    let mut subject = OnDevice::new(options, kernel, derivative, mode)?;
    let [inputs, outputs] = subject.variables(options)?;
    let findings = finding::examine(&mut subject, &inputs, &outputs)?;
    let report = report::Report { inputs: &inputs, outputs: &outputs, findings: &findings };
    output::print_lines(report.lines())?;
    report.outcome()
}

/// The derivative in the mode that was asked for, or in split mode where that is the only reverse.
fn derivative(options: &LaunchOptions, kernel: &Kernel) -> Result<(Derivative, Mode)> {
    let mode = options.derivative.mode.unwrap_or(Mode::Reverse);
    match kernel.derivative(&options.request_in(mode)?) {
        Err(refusal) if refusal.kind() == ErrorKind::Refused && mode == Mode::Reverse => {
            let split =
                kernel.derivative(&options.request_in(Mode::Split)?).map_err(|_| refusal)?;
            output::print("this kernel has reverse mode only in split form, which is checked\n")?;
            Ok((split, Mode::Split))
        }
        outcome => Ok((outcome?, mode)),
    }
}
