//! Runs a child process under limits on its time and its output.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::Error;

/// The seconds that one run may take.
pub const TIME_VARIABLE: &str = "KERNGRAD_CLANG_SECONDS";
const USUAL_SECONDS: u32 = 60;
/// For each of the two streams.
pub const MAX_OUTPUT_BYTES: u64 = 512 << 20;

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Clone, Copy)]
struct Limits {
    time: Duration,
    bytes: u64,
}

pub fn run(command: &mut Command, input: Vec<u8>) -> Result<Output, Error> {
    let chosen = std::env::var(TIME_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
    let time = Duration::from_secs(chosen.unwrap_or(USUAL_SECONDS).into());
    run_within(Limits { time, bytes: MAX_OUTPUT_BYTES }, command, input)
}

fn run_within(limits: Limits, command: &mut Command, input: Vec<u8>) -> Result<Output, Error> {
    let path = PathBuf::from(command.get_program());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let outcome = command.spawn().and_then(|mut child| {
        let outcome = attend(&mut child, input, limits);
        if outcome.is_err() {
            child.kill().and_then(|()| child.wait())?;
        }
        outcome
    });
    outcome.map_err(|cause| match cause.kind() {
        io::ErrorKind::TimedOut => Error::ClangHung { path, seconds: limits.time.as_secs() },
        io::ErrorKind::FileTooLarge => Error::ClangFlooded { path },
        _ => Error::ClangUnusable { path, cause: cause.to_string() },
    })
}

fn attend(child: &mut Child, input: Vec<u8>, limits: Limits) -> io::Result<Output> {
    if let Some(mut stdin) = child.stdin.take() {
        // A child that stops reading says why on its standard error.
        thread::spawn(move || stdin.write_all(&input));
    }
    let start = Instant::now();
    let time_left = || limits.time.checked_sub(start.elapsed()).ok_or(io::ErrorKind::TimedOut);
    let (sender, receiver) = channel();
    drain(child.stdout.take(), 0, limits.bytes, sender.clone());
    drain(child.stderr.take(), 1, limits.bytes, sender);
    let mut texts = [String::new(), String::new()];
    for _ in 0..texts.len() {
        let (stream, text) =
            receiver.recv_timeout(time_left()?).or(Err(io::ErrorKind::TimedOut))?;
        texts[stream] = text?;
    }
    // A child may close its streams and still not end.
    loop {
        if let Some(status) = child.try_wait()? {
            let [stdout, stderr] = texts;
            return Ok(Output { status, stdout, stderr });
        }
        thread::sleep(time_left()?.min(Duration::from_micros(200)));
    }
}

/// Reads a pipe to its end on another thread.
fn drain(
    pipe: Option<impl Read + Send + 'static>,
    stream: usize,
    limit: u64,
    sender: Sender<(usize, io::Result<String>)>,
) {
    let read = move || {
        let mut bytes = Vec::new();
        if pipe.map_or(Ok(0), |pipe| pipe.take(limit + 1).read_to_end(&mut bytes))? as u64 > limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    };
    thread::spawn(move || sender.send((stream, read())));
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_hangs_is_stopped() {
        let limits = Limits { time: Duration::from_millis(50), bytes: 1000 };
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            let result = run_within(limits, Command::new("sh").args(["-c", script]), Vec::new());
            assert!(matches!(result, Err(Error::ClangHung { .. })), "{result:?}");
        }
    }

    #[test]
    fn a_child_that_writes_without_end_is_stopped() {
        let limits = Limits { time: Duration::from_secs(600), bytes: 1000 };
        let result = run_within(limits, &mut Command::new("yes"), Vec::new());
        assert!(matches!(result, Err(Error::ClangFlooded { .. })), "{result:?}");
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back() {
        let output = run(&mut Command::new("cat"), vec![b'x'; 1 << 20]).unwrap();
        assert_eq!(output.stdout.len(), 1 << 20);
    }
}
