//! Golden sources, and generated kernels run on every device that is installed.

mod atomics;
mod barriers;
mod builtins;
mod collectives;
mod golden;
mod loops;
mod refusals;
mod support;
mod translation;
