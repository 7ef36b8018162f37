//! The front end of kerngrad: kernel source to structured IR.
