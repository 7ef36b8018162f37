// A smooth ramp, whose corner tightens with its sharpness.
kernel void softplus(global const float* x, float sharpness, global float* y) {
  size_t i = get_global_id(0);
  y[i] = log1p(exp(sharpness * x[i])) / sharpness;
}
