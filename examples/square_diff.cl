#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
extern void __enzyme_autodiff(void*, global float*, global float*, global float*, global float*);
kernel void square(global float* x, global float* y) { size_t i = get_global_id(0); y[i] = x[i] * x[i]; }
kernel void square_diff(global float* x, global float* dx, global float* y, global float* dy) {
  __enzyme_autodiff(*square, x, dx, y, dy);
}
