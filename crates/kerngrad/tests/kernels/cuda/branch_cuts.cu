// Complex numbers on the negative axis, where the sign of an imaginary zero picks the side; and a
// source with its own `real`, which only <complex> may put into `std`.
// grid: 4
// group: 4
// wrt: x
// of: y
// x = uniform(2.0, 5.0, 4)
// y = zeros(4, 5)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0);
  float root = sqrt(x[i] - 1);
  y[5 * i] = y[5 * i + 1] = y[5 * i + 2] = -root;
  y[5 * i + 3] = root;
  y[5 * i + 4] = -acos(-1.0f) * x[i];
}
#else
#include <cuda/std/cmath>
#include <cuda/std/complex>
using namespace std;
typedef float real;

__global__ void k(const real* x, real* y) {
  using namespace cuda::std;
  int i = threadIdx.x;
  complex<float> z = x[i], negated = -z;
  y[5 * i] = sqrt(1.0f - z).imag();
  y[5 * i + 1] = sqrt(1.0f + negated).imag();
  y[5 * i + 2] = sqrt(negated += 1.0f).imag();
  y[5 * i + 3] = sqrt(z - (2 * x[i] - 1)).imag();
  y[5 * i + 4] = log(1.0f - z).imag() * x[i];
}
#endif
