//! Vector mode and Jacobians.
