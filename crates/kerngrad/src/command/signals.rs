//! How the process ends when it is interrupted, or when a kernel faults.

#![expect(unsafe_code, reason = "the standard library has no signals")]

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use libc::{SIGBUS, SIGHUP, SIGINT, SIGSEGV, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

use crate::command::output;

const FAULT: &str = "error: the kernel, or its driver, touched memory that is not its own
  |
  = help: check that the buffers are large enough for --global; --sanitize finds the access
";

static FOLDER: OnceLock<CString> = OnceLock::new();

/// While it lives, temporary files are in one folder, which an interruption removes too.
pub struct Watch {
    _folder: Option<TempDir>,
    is_interrupted: Arc<AtomicBool>,
}

impl Watch {
    /// Whatever cannot be set up leaves the signals their usual effect.
    pub fn start(runs_kernels: bool) -> Self {
        if runs_kernels {
            explain_faults();
        }
        let folder = TempDir::with_prefix("kerngrad-").ok().filter(|folder| {
            let name = CString::new(folder.path().as_os_str().as_bytes());
            name.is_ok_and(|name| FOLDER.set(name).is_ok())
                && tempfile::env::override_temp_dir(folder.path()).is_ok()
        });
        let path = folder.as_ref().map(|folder| folder.path().to_owned());
        let is_interrupted = Arc::<AtomicBool>::default();
        let flag = is_interrupted.clone();
        let (ready, is_ready) = std::sync::mpsc::channel::<()>();
        let _ = std::thread::Builder::new().spawn(move || {
            let heeded = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&it| !is_ignored(it));
            let mut signals = Signals::new(heeded.clone()).ok()?;
            heeded.for_each(|signal| drop(signal_hook::flag::register(signal, flag.clone())));
            drop(ready);
            let signal = signals.forever().next()?;
            let _no_more_files = output::pause_files();
            path.map(std::fs::remove_dir_all);
            signal_hook::low_level::emulate_default_handler(signal).ok()
        });
        let _ = is_ready.recv();
        Self { _folder: folder, is_interrupted }
    }

    /// Never returns after an interruption. Ctrl-C reaches clang too, whose death is then no news.
    pub fn finish(self) {
        while self.is_interrupted.load(Ordering::Relaxed) {
            std::thread::park();
        }
    }
}

/// As under `nohup`.
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action.sa_sigaction == libc::SIG_IGN
    }
}

/// From now on a fault ends the process with a message. A driver for the CPU runs kernels in it.
fn explain_faults() {
    for signal in [SIGSEGV, SIGBUS] {
        // SAFETY: zeros are a valid `sigaction`, and the handler is safe to run at any point.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = leave as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn leave(_: c_int) {
    static IS_LEAVING: AtomicBool = AtomicBool::new(false);
    // Other threads of the launch fault too, again and again until the first has left.
    if IS_LEAVING.swap(true, Ordering::Relaxed) {
        return;
    }
    // SAFETY: the pointers are to whole strings, and a handler may make each of these calls.
    unsafe {
        libc::write(libc::STDERR_FILENO, FAULT.as_ptr().cast(), FAULT.len());
        if let Some(folder) = FOLDER.get() {
            libc::rmdir(folder.as_ptr());
        }
        libc::_exit(1);
    }
}
