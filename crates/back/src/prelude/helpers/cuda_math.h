// OpenCL's built-ins that CUDA lacks or defines otherwise. The rest have C's names.

//@ acospi type
static $T @acospi($T x) {
  return acos$M(x) / 3.14159265358979323846$F;
}

//@ asinpi type
static $T @asinpi($T x) {
  return asin$M(x) / 3.14159265358979323846$F;
}

//@ atanpi type
static $T @atanpi($T x) {
  return atan$M(x) / 3.14159265358979323846$F;
}

//@ atan2pi type
static $T @atan2pi($T y, $T x) {
  return atan2$M(y, x) / 3.14159265358979323846$F;
}

//@ tanpi type
static $T @tanpi($T x) {
  return sinpi$M(x) / cospi$M(x);
}

//@ degrees type
static $T @degrees($T x) {
  return x * 57.295779513082320877$F;
}

//@ radians type
static $T @radians($T x) {
  return x * 0.017453292519943295769$F;
}

//@ clamp type
static $T @clamp($T x, $T low, $T high) {
  return fmin$M(fmax$M(x, low), high);
}

//@ mad type
static $T @mad($T a, $T b, $T c) {
  return fma$M(a, b, c);
}

//@ mix type
static $T @mix($T x, $T y, $T a) {
  return x + (y - x) * a;
}

//@ step type
static $T @step($T edge, $T x) {
  return x < edge ? 0 : 1;
}

//@ smoothstep type
static $T @smoothstep($T low, $T high, $T x) {
  $T t = @clamp((x - low) / (high - low), 0, 1);
  return t * t * (3 - 2 * t);
}

//@ sign type
static $T @sign($T x) {
  return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0;
}

//@ maxmag type
static $T @maxmag($T x, $T y) {
  return fabs$M(x) > fabs$M(y) ? x : fabs$M(y) > fabs$M(x) ? y : fmax$M(x, y);
}

//@ minmag type
static $T @minmag($T x, $T y) {
  return fabs$M(x) < fabs$M(y) ? x : fabs$M(y) < fabs$M(x) ? y : fmin$M(x, y);
}

//@ fract type
static $T @fract($T x) {
  if (x == 0 || isinf(x)) return copysign$M(0.0$F, x);
  $T part = x - floor$M(x);
  return part == 1 ? nextafter$M(1.0$F, 0.0$F) : part;
}

//@ ilogb type
static int @ilogb($T x) {
  return isnan(x) ? 0x7fffffff : ilogb$M(x);
}

//@ isnormal type
static bool @isnormal($T x) {
  return isfinite(x) && fabs$M(x) >= $SMALLEST;
}

//@ remquo_quotient type
// OpenCL gives seven bits of the quotient, and CUDA three.
static int @remquo_quotient($T x, $T y) {
  $T divisor = fabs$M(y), reduced = fmod$M(fabs$M(x), 128 * divisor);
  $T quotient = rint$M(reduced / divisor - remainder$M(reduced, divisor) / divisor);
  int bits = isnan(quotient) ? 0 : (int)quotient & 127;
  return (x < 0) != (y < 0) ? -bits : bits;
}

//@ pown type
static $T @pown($T x, int n) {
  if (n >= 0 && n <= 8) {
    $T square = x * x, fourth = square * square;
    return n == 8 ? fourth * fourth : (n & 1 ? x : 1) * (n & 2 ? square : 1) * (n & 4 ? fourth : 1);
  }
  $T magnitude = pow$M(fabs$M(x), ($T)n);
  return n & 1 ? copysign$M(magnitude, x) : magnitude;
}

//@ powr type
static $T @powr($T x, $T y) {
  bool undefined = x < 0 || isnan(x) || isnan(y) || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
  return undefined ? sqrt$M(-1.0$F) : pow$M(fabs$M(x), y);
}

//@ rootn type
// The exponent is divided exactly, since 1 / n is rounded and a large one would magnify the error.
static $T @rootn($T x, int n) {
  if (n == 0 || (x < 0 && n % 2 == 0)) return sqrt$M(-1.0$F);
  int exponent;
  double mantissa = frexp(fabs((double)x), &exponent);
  double root = pow(mantissa, 1.0 / n) * exp2((double)(exponent % n) / n);
  $T magnitude = ($T)ldexp(root, exponent / n);
  return n & 1 ? copysign$M(magnitude, x) : magnitude;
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

//@ mul_hi type
static $T @mul_hi($T a, $T b) {
  if (sizeof a < 8) return ($T)(($ULONG)a * ($ULONG)b >> $BITS % 64);
  return $SIGNED ? ($T)__mul64hi(a, b) : ($T)__umul64hi(a, b);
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

//@ clz type
static $T @clz($T x) {
  return sizeof x == 8 ? __clzll(x) : __clz((int)x) - (32 - $BITS);
}

//@ popcount type
static $T @popcount($T x) {
  return sizeof x == 8 ? __popcll(x) : __popc((unsigned)x);
}

//@ ctz type
static $T @ctz($T x) {
  return @popcount(($T)(~x & (x - 1)));
}

//@ rotate type
static $T @rotate($T x, $T n) {
  return ($T)(x << (n & ($BITS - 1)) | x >> ((0 - n) & ($BITS - 1)));
}

//@ recip
// Within one ulp, and several times cheaper than a division.
static float @recip(float x) {
  float inverse;
  asm("rcp.approx.f32 %0, %1;" : "=f"(inverse) : "f"(x));
  return inverse;
}
