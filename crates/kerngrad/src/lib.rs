//! Derivatives of existing GPU kernels.
