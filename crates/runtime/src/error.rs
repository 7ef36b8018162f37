//! What can go wrong, sorted by whose fault it is.

/// A result whose error is, by default, this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with a message for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The caller gave a selector, argument, size or geometry that cannot be right.
    #[error("{0}")]
    Invalid(String),
    /// A driver or device that was asked for is not there.
    #[error("{0}")]
    Unavailable(String),
    /// The driver's compiler rejected a program.
    #[error("the driver's compiler rejected the program:\n{log}")]
    Build {
        /// Its own report.
        log: String,
    },
    /// The device, or the caller's allocator, has no room for a buffer.
    #[error("out of device memory: {0}")]
    OutOfMemory(String),
    /// The device cannot do, or failed to do, what was asked.
    #[error("{0}")]
    Driver(String),
    /// A `require` step of a plan does not hold, or a checked kernel went out of bounds.
    #[error("{0}")]
    Refused(String),
    /// A plan contradicts itself.
    #[error("the plan is malformed: {0}")]
    Plan(String),
}
