//! Devices, buffers and plan execution for kerngrad.
