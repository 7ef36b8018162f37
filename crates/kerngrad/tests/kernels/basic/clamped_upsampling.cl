// An index that goes through a chain of clamps and a halving, which proofs must give up on in good time.
// grid: 8 8
// group: 4 4
// wrt: coarse
// of: fine
// coarse = uniform(0.5, 1.5, 20)
// fine = zeros(56)
// width = 8
// height = 7
// columns = 5
// rows = 4
int inside(int at, int size) {
  if (size & 1) { if (at > size - 2) at = size - 2; }
  else if (at > size - 3) at = size - 3;
  return at <= 0 ? 1 : at;
}

kernel void k(global const float* coarse, global float* fine, int width, int height, int columns, int rows) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  int u = inside(x, width), v = inside(y, height);
  float sum = 0.0f;
#define TAP(i, j) sum += coarse[clamp(v / 2 + j, 0, rows - 1) * columns + clamp(u / 2 + i, 0, columns - 1)] * (2 + i * j)
  if ((u & 1) + 2 * (v & 1) == 0) { TAP(-1, -1); TAP(0, 1); TAP(1, 1); }
  else { TAP(0, 0); TAP(1, 0); }
  fine[y * width + x] = sum * sum;
}
