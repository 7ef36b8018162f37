// Generic pointers whose space depends on the work-item: swapped, compared, queried and given to built-ins.
// grid: 24*N
// group: 12
// wrt: x
// of: y
// std: CL2.0
// large: 512
// x = uniform(0.5, 1.5, 24*N)
// y = zeros(24*N)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), a = i % 3, b = (i + 1) % 3;
  float cells[3] = {x[i], 2.0f * x[i], x[i] * x[i]};
  for (int trip = 0; trip < i % 4; trip++) {
    cells[b] = sin(cells[a]) + cells[b];
    int first = a;
    a = b, b = first;
  }
  float sine = sin(cells[a]);
  cells[b] = cos(cells[a]);
  float kind = exp(cells[a]);
  y[i] = cells[0] + cells[1] * cells[2] + sine + kind + (b == 1 ? x[i] : 0.0f) + (a == 0 ? x[i] : 0.0f);
}
#else
void exchange(float** a, float** b) {
  float* first = *a;
  *a = *b, *b = first;
}

float by_space(float* p) {
  if (to_global(p)) return exp(*to_global(p));
  local float* shared = to_local(p);
  return shared ? exp(*shared) : exp(*to_private(p));
}

kernel void k(global const float* x, global float* y) {
  local float tile[12];
  int i = get_global_id(0), l = get_local_id(0);
  float own = x[i] * x[i];
  y[i] = x[i];
  tile[l] = 2.0f * x[i];
  float* cells[3] = {y + i, tile + l, &own};
  float *a = cells[i % 3], *b = cells[(i + 1) % 3];
  for (int trip = 0; trip < i % 4; trip++) {
    *b = sin(*a) + *b;
    exchange(&a, &b);
  }
  float sine = sincos(*a, b);
  float marks = (get_fence(b) == CLK_LOCAL_MEM_FENCE ? x[i] : 0.0f) + (a == cells[0] ? x[i] : 0.0f);
  y[i] += tile[l] * own + sine + by_space(a) + marks;
}
#endif
