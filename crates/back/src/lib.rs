//! The back end of kerngrad: IR to OpenCL C and CUDA C++.
