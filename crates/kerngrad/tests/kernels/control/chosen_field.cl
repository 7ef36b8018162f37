// A pointer moves between a scalar and the last float of a struct, and never reaches the integer before it.
// grid: 8
// group: 8
// wrt: x
// of: y
// x = uniform(0.5, 1.5, 8)
// y = zeros(8)
// steps = 3
typedef struct { float first; long count; float second; } Record;

Record turned(Record r, float v) {
  Record t = {r.second * cos(v), r.count + 1, r.first};
  return t;
}

kernel void k(global const float* x, global float* y, int steps) {
  int i = get_global_id(0);
  float v = x[i], *p = &v;
  Record r = {x[i], i, 2.0f * x[i]};
  for (int j = 0; j < steps; j++) {
    *p *= x[(i + j) % 8];
    if ((i + j) % 3 == 0) p = &r.second;
    r = turned(r, v);
  }
  y[i] = r.first * r.count + r.second + v;
}
