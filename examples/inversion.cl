// What an ultrasound scan adds to the wave equation: transducers, and a border that absorbs.
#include "../crates/bench/workloads/wave.cl"

// Damps the last two fields near the border, and adds this step's pulse where a source is.
kernel void drive(global const float* next, global const float* u, global const float* damping,
                  global const float* sources, float pulse,
                  global float* new_u, global float* new_prev) {
  int i = get_global_id(0);
  new_u[i] = damping[i] * next[i] + pulse * sources[i];
  new_prev[i] = damping[i] * u[i];
}

// Writes what each receiver hears into one row of the traces.
kernel void listen(global const float* u, global const int* receivers, global float* traces,
                   int row) {
  int r = get_global_id(0);
  traces[row * get_global_size(0) + r] = u[receivers[r]];
}
