//! What the host can know about a kernel before it is launched.
