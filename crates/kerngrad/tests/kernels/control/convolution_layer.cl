// Channels in a loop and in the launch, an activation, and a ragged grid.
// grid: 8 6 3
// group: 4 2 1
// wrt: u w
// of: v
// u = uniform(-1, 1, 70)
// w = uniform(-0.5, 0.5, 54)
// v = zeros(105)
// nx = 7
// ny = 5
// channels = 2
kernel void k(global const float* u, global const float* w, global float* v, int nx, int ny, int channels) {
  int x = get_global_id(0), y = get_global_id(1), out = get_global_id(2);
  if (x >= nx || y >= ny) return;
  float sum = 0.0f;
  for (int c = 0; c < channels; c++)
    for (int j = -1; j <= 1; j++)
      for (int i = -1; i <= 1; i++)
        if (x + i >= 0 && x + i < nx && y + j >= 0 && y + j < ny)
          sum += w[((out * channels + c) * 3 + j + 1) * 3 + i + 1] * u[(c * ny + y + j) * nx + x + i];
  v[(out * ny + y) * nx + x] = tanh(sum);
}
