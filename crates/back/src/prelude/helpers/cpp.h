// OpenCL's built-ins that CUDA, SYCL and C spell out.

//@ fract type
static $T @fract($T x) {
  if (x == 0 || isinf(x)) return copysign$M(0.0$F, x);
  $T part = x - floor$M(x);
  return part == 1 ? nextafter$M(1.0$F, 0.0$F) : part;
}

//@ remquo_quotient type
// OpenCL gives seven bits of the quotient, and CUDA three.
static int @remquo_quotient($T x, $T y) {
  $T divisor = fabs$M(y), reduced = fmod$M(fabs$M(x), 128 * divisor);
  $T quotient = rint$M(reduced / divisor - remainder$M(reduced, divisor) / divisor);
  int bits = isnan(quotient) ? 0 : (int)quotient & 127;
  return (x < 0) != (y < 0) ? -bits : bits;
}

//@ square_sum type
static $E @square_sum($T v, $E scale) {
  $E x = v.x * scale, y = v.y * scale, z = v.z * scale, w = v.w * scale;
  return x * x + y * y + z * z + w * w;
}

//@ rescaling type
// A power of two that keeps the squares of a vector in range, given their unscaled sum.
static $E @rescaling($E sum) {
  int exponent = sizeof sum == 4 ? 96 : 600;
  return sum < $SMALLEST * 1e17$F ? ldexp$M(1.0$F, exponent - 6) : isinf(sum) ? ldexp$M(1.0$F, -exponent) : 1;
}

//@ length type
static $E @length($T v) {
  $E sum = @square_sum(v, 1), scale = @rescaling(sum);
  return scale == 1 ? sqrt$M(sum) : sqrt$M(@square_sum(v, scale)) / scale;
}

//@ normalize type
static $T @normalize($T v) {
  $E sum = @square_sum(v, 1), scale = @rescaling(sum);
  if (scale != 1) {
    sum = @square_sum(v, scale);
    if (sum == 0) return v;
    v = $T{v.x * scale, v.y * scale, v.z * scale, v.w * scale};
    if (isinf(sum)) {
      v.x = copysign$M(($E)(isinf(v.x) != 0), v.x);
      v.y = copysign$M(($E)(isinf(v.y) != 0), v.y);
      v.z = copysign$M(($E)(isinf(v.z) != 0), v.z);
      v.w = copysign$M(($E)(isinf(v.w) != 0), v.w);
      sum = @square_sum(v, 1);
    }
  }
  $E factor = rsqrt$M(sum);
  return $T{v.x * factor, v.y * factor, v.z * factor, v.w * factor};
}

//@ min type
static $T @min($T a, $T b) {
  return a < b ? a : b;
}

//@ max type
static $T @max($T a, $T b) {
  return a > b ? a : b;
}

//@ abs type
static $U @abs($T x) {
  return x < 0 ? 0 - ($U)x : ($U)x;
}

//@ abs_diff type
static $U @abs_diff($T a, $T b) {
  return a > b ? ($U)a - ($U)b : ($U)b - ($U)a;
}

//@ add_sat type
static $T @add_sat($T a, $T b) {
  if (b > 0) return a > $HIGHEST - b ? $HIGHEST : a + b;
  return b != 0 && a < $LOWEST - b ? $LOWEST : a + b;
}

//@ sub_sat type
static $T @sub_sat($T a, $T b) {
  if (b > 0) return a < $LOWEST + b ? $LOWEST : a - b;
  return a > $HIGHEST + b ? $HIGHEST : a - b;
}

//@ hadd type
static $T @hadd($T a, $T b) {
  return (a >> 1) + (b >> 1) + (a & b & 1);
}

//@ rhadd type
static $T @rhadd($T a, $T b) {
  return (a >> 1) + (b >> 1) + ((a | b) & 1);
}

//@ mad_sat type
// The exact result has two words, and fits in one if the high word only extends the low one.
static $T @mad_sat($T a, $T b, $T c) {
  $U product = ($U)(($ULONG)a * ($ULONG)b), low = product + ($U)c;
  $U extension = $SIGNED ? ($U)(c >> ($BITS - 1)) : 0;
  $T high = ($T)(($U)@mul_hi(a, b) + extension + (low < product));
  if (high == ($SIGNED ? ($T)low >> ($BITS - 1) : 0)) return ($T)low;
  return $SIGNED && high >> ($BITS - 1) != 0 ? $LOWEST : $HIGHEST;
}

//@ ctz type
static $T @ctz($T x) {
  return @popcount(($T)(~x & (x - 1)));
}

//@ rotate type
static $T @rotate($T x, $T n) {
  return ($T)(x << (n & ($BITS - 1)) | x >> ((0 - n) & ($BITS - 1)));
}
