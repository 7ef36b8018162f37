//! Derivatives that a kernel asks for itself, in Enzyme's spelling.
