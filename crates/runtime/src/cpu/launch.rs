//! Loaded kernels, and their launches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use libloading::Library;

use super::Session;
use super::abi::{self, ALIGN, Argument, Fault, Kernel, Parameter};
use super::memory::Block;
use super::sums::Sums;
use super::threads::{Batches, Threads};
use crate::driver::{Call, Module, check_argument_count, check_local_memory, lock, unknown_kernel};
use crate::{Arg, Error, Geometry, Result};

/// A launch that is over so soon is not worth waking other threads for.
const BRIEF: Duration = Duration::from_micros(40);
/// The groups are dealt out in so many batches for each thread, so that all end at about one time.
const BATCHES: usize = 32;
/// The back end pads local arrays and adds some for collectives, which no plan can count on.
const OWN_LOCAL_BYTES: u64 = 256 << 10;

pub struct Loaded {
    library: Library,
    /// The seconds that a work-item of each kernel took last time.
    paces: Mutex<HashMap<String, f64>>,
}

impl Module for Loaded {}

impl Loaded {
    pub fn new(library: Library) -> Self {
        Self { library, paces: Mutex::default() }
    }

    pub(super) fn launch(&self, session: &Session, call: &Call<'_>) -> Result<()> {
        let name = call.kernel;
        // SAFETY: generated C gives such names only to a `Kernel`, which lives as long as the library.
        let kernel = unsafe {
            let symbol = self.library.get::<*const Kernel>(format!("kg_kernel_{name}"));
            &**symbol.map_err(|_| unknown_kernel(name))?
        };
        let job = Job::new(kernel, call, session.info.local_memory)?;
        let known = lock(&self.paces).get(name).copied();
        let pace = job.run(&session.threads, known)?;
        lock(&self.paces).extend(pace.map(|pace| (name.into(), pace)));
        // SAFETY: the launch is over.
        unsafe { job.fault.message() }.map_or(Ok(()), |message| Err(Error::Refused(message)))
    }
}

struct Job<'a> {
    kernel: &'a Kernel,
    geometry: &'a Geometry,
    arguments: Vec<Argument>,
    /// What one thread needs for its group at hand.
    group_bytes: usize,
    fault: Fault,
}

impl<'a> Job<'a> {
    fn new(kernel: &'a Kernel, call: &Call<'a>, local_memory: u64) -> Result<Self> {
        let Call { kernel: name, args, geometry } = *call;
        check_argument_count(name, kernel.parameters().len(), args.len())?;
        let local = geometry.local().map(|extent| extent as usize);
        if kernel.group_size != [0; 3] && kernel.group_size != local {
            let size = kernel.group_size;
            return Err(Error::Invalid(format!(
                "`{name}` needs groups of {size:?}, not {local:?}"
            )));
        }
        let local_bytes = call.local_bytes(kernel.local_bytes as u64);
        let declared = local_bytes - (kernel.local_bytes as u64).min(OWN_LOCAL_BYTES);
        check_local_memory(name, declared, local_memory)?;
        // Each local argument starts at a multiple of `ALIGN`.
        let padded = (local_bytes as usize + args.len() * ALIGN).next_multiple_of(ALIGN);
        let pairs = kernel.parameters().iter().zip(args).enumerate();
        let arguments = pairs.map(|(index, (parameter, arg))| {
            argument(parameter, arg).ok_or_else(|| {
                Error::Invalid(format!("argument {index} of `{name}` is of the wrong kind or size"))
            })
        });
        let (arguments, fault) = (arguments.collect::<Result<_>>()?, Fault::default());
        Ok(Self { kernel, geometry, arguments, group_bytes: padded + kernel.frames(local), fault })
    }

    /// Starts alone if the last `pace` promises a brief launch. Returns the pace of this one.
    fn run(&self, threads: &Threads, pace: Option<f64>) -> Result<Option<f64>> {
        let [groups, size] = [self.geometry.groups(), self.geometry.local()]
            .map(|extents| extents.iter().product::<u64>() as usize);
        let is_single = threads.count.min(groups) == 1;
        let is_brief =
            pace.is_some_and(|pace| pace * (groups * size) as f64 <= BRIEF.as_secs_f64());
        let (start, mut done) = (Instant::now(), 0);
        if is_single || is_brief {
            let alone = self.arguments.iter().map(|&it| Argument { is_alone: true, ..it });
            let (alone, workspace) = (Vec::from_iter(alone), threads.workspace(self.group_bytes)?);
            while done < groups && (is_single || start.elapsed() < 2 * BRIEF) {
                let end = if is_single { groups } else { groups.min(2 * done + 1) };
                self.run_groups(&alone, &workspace, done..end);
                done = end;
            }
            threads.keep(workspace);
        }
        let (time, count) = match done < groups {
            true => self.run_together(threads, done..groups, size)?,
            false => (start.elapsed(), groups),
        };
        Ok((count > 0).then(|| time.as_secs_f64() / (count * size) as f64))
    }

    /// Returns how long this thread worked, and on how many groups.
    fn run_together(
        &self,
        threads: &Threads,
        groups: Range<usize>,
        size: usize,
    ) -> Result<(Duration, usize)> {
        let count = threads.count.min(groups.len());
        let signature = (self.kernel.parameters(), &self.arguments[..]);
        let sums = Sums::choose(signature, groups.len() * size, count, self.group_bytes);
        let batches = Batches::new(groups.clone(), groups.len() / (count * BATCHES));
        let bytes = |rank| if rank == 0 { self.group_bytes } else { sums.end };
        let workspaces = (0..count).map(|rank| threads.workspace(bytes(rank)));
        let workspaces = workspaces.collect::<Result<Vec<_>>>()?;
        let (helped, own_share) = (Mutex::new(Vec::new()), Mutex::default());
        threads.run(count, |rank| {
            let Some(first) = batches.take() else { return };
            let (workspace, start) = (&workspaces[rank], Instant::now());
            let arguments = sums.arguments(&self.arguments, (rank > 0).then_some(workspace));
            let taken = [first].into_iter().chain(std::iter::from_fn(|| batches.take()));
            let done = taken.map(|batch| self.run_groups(&arguments, workspace, batch)).sum();
            match rank {
                0 => *lock(&own_share) = (start.elapsed(), done),
                _ => lock(&helped).push(workspace),
            }
        });
        // SAFETY: all threads have returned, and these are the workspaces that got copies.
        unsafe { sums.add_up(&self.arguments, &lock(&helped), threads) };
        drop(helped);
        workspaces.into_iter().for_each(|workspace| threads.keep(workspace));
        Ok(*lock(&own_share))
    }

    /// Returns the number of groups.
    fn run_groups(&self, arguments: &[Argument], workspace: &Block, groups: Range<usize>) -> usize {
        let launch = abi::Launch {
            groups: self.geometry.groups().map(|extent| extent as usize),
            local: self.geometry.local().map(|extent| extent as usize),
            dimensions: self.geometry.dimensions(),
            arguments: arguments.as_ptr(),
            fault: &raw const self.fault,
        };
        if !self.fault.has_happened() {
            // SAFETY: the arguments match the parameters, and the workspace is this thread's and
            // large enough. What the kernel does is its author's to answer.
            unsafe {
                (self.kernel.run)(&raw const launch, workspace.start(), groups.start, groups.end)
            };
        }
        groups.len()
    }
}

fn argument(parameter: &Parameter, arg: &Arg) -> Option<Argument> {
    let address = match (parameter.kind, arg) {
        (abi::BUFFER, Arg::Buffer(buffer)) => buffer.handle().raw(),
        (abi::LOCAL, Arg::Local(_)) => std::ptr::null_mut(),
        (abi::VALUE, Arg::Value(bytes)) if bytes.len() == parameter.bytes => {
            bytes.as_ptr().cast_mut().cast()
        }
        _ => return None,
    };
    Some(Argument { address, bytes: arg.bytes() as usize, is_alone: false })
}
