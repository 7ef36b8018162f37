//! Hands seeds to worker processes, so that a crash or a hang costs one seed.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::Options;
use crate::worker::{FAILED, PASSED};

/// Drivers keep memory for every program they have built.
const SEEDS_PER_PROCESS: usize = 200;

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub too_rough: usize,
}

pub fn run(options: &Options, environment: &[(OsString, OsString)]) -> io::Result<Tally> {
    std::fs::create_dir_all(&options.out)?;
    let (seeds, tally) = (Mutex::new(options.seeds.clone()), Mutex::new(Tally::default()));
    let start = Instant::now();
    let has_time = |_: &u64| options.seconds.is_none_or(|limit| start.elapsed().as_secs() < limit);
    let next_seed = || seeds.lock().expect("no job panics").next().filter(has_time);
    let job = || -> io::Result<()> {
        let mut worker: Option<Worker> = None;
        while let Some(seed) = next_seed() {
            worker.take_if(|worker| worker.seeds_left == 0);
            let worker = match &mut worker {
                Some(worker) => worker,
                none => none.insert(Worker::start(environment)?),
            };
            let answer =
                worker.ask(seed, Duration::from_secs(options.patience + options.shrink_seconds));
            tally.lock().expect("no job panics").record(options, seed, &answer);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let jobs: Vec<_> = (0..options.jobs.get()).map(|_| scope.spawn(job)).collect();
        jobs.into_iter().try_for_each(|job| job.join().expect("no job panics"))
    })?;
    Ok(tally.into_inner().expect("no job panics"))
}

impl Tally {
    fn record(&mut self, options: &Options, seed: u64, answer: &str) {
        match answer.strip_prefix(PASSED).and_then(|rough| rough.parse::<usize>().ok()) {
            Some(rough) => {
                self.passed += 1;
                self.too_rough += rough;
            }
            None => {
                self.failed += 1;
                let summary = answer.strip_prefix(FAILED).unwrap_or(answer);
                println!("{}: {summary}", options.report_path(seed).display());
            }
        }
        if (self.passed + self.failed).is_multiple_of(100) {
            eprintln!("{} passed, {} failed", self.passed, self.failed);
        }
    }
}

struct Worker {
    process: Child,
    answers: Receiver<String>,
    log: NamedTempFile,
    seeds_left: usize,
}

impl Worker {
    fn start(environment: &[(OsString, OsString)]) -> io::Result<Self> {
        let log = NamedTempFile::new()?;
        let mut process = Command::new(std::env::current_exe()?)
            .args(std::env::args_os().skip(1))
            .arg("--worker-log")
            .arg(log.path())
            .envs(environment.iter().cloned())
            .env("KERNGRAD_ALL_PASSES", "1")
            .env("OCLGRIND_DATA_RACES", "1")
            .env("OCLGRIND_MAX_ERRORS", "1000000000")
            .env("OCLGRIND_NUM_THREADS", "1")
            .env("POCL_KERNEL_CACHE", "0")
            .env("CUDA_CACHE_DISABLE", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.reopen()?)
            .spawn()?;
        let output = BufReader::new(process.stdout.take().expect("the output is piped"));
        let (sender, answers) = channel();
        thread::spawn(move || {
            let is_answer = |line: &String| line.starts_with(PASSED) || line.starts_with(FAILED);
            output
                .lines()
                .map_while(Result::ok)
                .filter(is_answer)
                .try_for_each(|line| sender.send(line))
        });
        Ok(Self { process, answers, log, seeds_left: SEEDS_PER_PROCESS })
    }

    fn ask(&mut self, seed: u64, patience: Duration) -> String {
        let input = self.process.stdin.as_mut().expect("the input is piped");
        // A worker that has died shows as one that gives no answer.
        _ = writeln!(input, "{seed}");
        let answer = self.answers.recv_timeout(patience);
        // After a failure the device may be unusable.
        let has_passed = answer.as_ref().is_ok_and(|answer| answer.starts_with(PASSED));
        self.seeds_left = if has_passed { self.seeds_left - 1 } else { 0 };
        answer.unwrap_or_else(|cause| {
            let end = match cause {
                RecvTimeoutError::Timeout => format!("no answer in {} s", patience.as_secs()),
                RecvTimeoutError::Disconnected => {
                    self.process.wait().map_or_else(|error| error.to_string(), |it| it.to_string())
                }
            };
            let log = std::fs::read_to_string(self.log.path()).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            format!("{end}; the log ends {:?}", &lines[lines.len().saturating_sub(3)..])
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
