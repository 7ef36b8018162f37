//! Runs a child process under a time limit.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use crate::Error;

const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command, input: Vec<u8>) -> Result<Output, Error> {
    run_within(TIME_LIMIT, command, input)
}

fn run_within(limit: Duration, command: &mut Command, input: Vec<u8>) -> Result<Output, Error> {
    let path = PathBuf::from(command.get_program());
    let unusable = |cause: std::io::Error| Error::ClangUnusable {
        path: path.clone(),
        cause: cause.to_string(),
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(unusable)?;
    if let Some(mut stdin) = child.stdin.take() {
        // A child that stops reading says why on its standard error.
        thread::spawn(move || stdin.write_all(&input));
    }
    let deadline = Instant::now() + limit;
    let texts = [drain(child.stdout.take()), drain(child.stderr.take())]
        .map(|text| text.recv_timeout(deadline.saturating_duration_since(Instant::now())));
    let [Ok(stdout), Ok(stderr)] = texts else {
        child.kill().and_then(|()| child.wait()).map_err(unusable)?;
        return Err(Error::ClangHung { path, seconds: limit.as_secs() });
    };
    let status = child.wait().map_err(unusable)?;
    Ok(Output { status, stdout: stdout.map_err(unusable)?, stderr: stderr.map_err(unusable)? })
}

/// Reads a pipe to its end on another thread.
fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<std::io::Result<String>> {
    let (sender, receiver) = channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut bytes));
        sender.send(read.map(|_| String::from_utf8_lossy(&bytes).into_owned()))
    });
    receiver
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_hangs_is_stopped() {
        let limit = Duration::from_millis(20);
        let result = run_within(limit, Command::new("sleep").arg("600"), Vec::new());
        assert!(matches!(result, Err(Error::ClangHung { .. })), "{result:?}");
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back() {
        let output = run(&mut Command::new("cat"), vec![b'x'; 1 << 20]).unwrap();
        assert_eq!(output.stdout.len(), 1 << 20);
    }
}
