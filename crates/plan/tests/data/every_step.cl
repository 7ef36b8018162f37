kernel void count_positive(global const int* x, global int* count) {
  if (x[get_global_id(0)] > 0) atomic_inc(count + 1);
}

kernel void add(global int* y, global int* unused, local int* tile, long first, long amount) {
  tile[get_local_id(0)] = amount;
  y[first + get_global_id(0)] += tile[get_local_id(0)];
}
