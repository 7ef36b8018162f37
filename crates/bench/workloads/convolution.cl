// A 5 x 5 filter with learned weights, over an image that is zero outside its edges.
#define RADIUS 2
#define SIDE (2 * RADIUS + 1)

kernel void convolution(global const float* image, global const float* weights,
                        global float* out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  if (x >= width || y >= height) return;
  float sum = 0.0f;
  for (int ky = 0; ky < SIDE; ky++) {
    for (int kx = 0; kx < SIDE; kx++) {
      int ix = x + kx - RADIUS, iy = y + ky - RADIUS;
      if (ix >= 0 && ix < width && iy >= 0 && iy < height)
        sum += weights[ky * SIDE + kx] * image[iy * width + ix];
    }
  }
  out[y * width + x] = sum;
}
