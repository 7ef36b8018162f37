//! The simplifier of kerngrad.
