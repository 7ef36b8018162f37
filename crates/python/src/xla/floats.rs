//! A thread's rounding mode and treatment of subnormal floats.

use std::ffi::c_int;

/// Room for the `fenv_t` of any C library.
#[repr(C, align(16))]
pub struct Environment([u8; 128]);

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

impl Environment {
    pub fn current() -> Self {
        let mut environment = Self([0; _]);
        // SAFETY: there is room.
        unsafe { fegetenv(&raw mut environment) };
        environment
    }

    /// Calls `work` under this environment, which the threads that it starts inherit.
    pub fn apply<T>(&self, work: impl FnOnce() -> T) -> T {
        let _earlier = Restore(Self::current());
        self.install();
        work()
    }

    fn install(&self) {
        // SAFETY: `fegetenv` has filled it.
        unsafe { fesetenv(self) };
    }
}

struct Restore(Environment);

impl Drop for Restore {
    fn drop(&mut self) {
        self.0.install();
    }
}
