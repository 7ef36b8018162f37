// OpenCL's built-ins that CUDA and C lack or define otherwise. The rest have C's names.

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

//@ ilogb type
static int @ilogb($T x) {
  return isnan(x) ? 0x7fffffff : ilogb$M(x);
}

//@ isnormal type
static bool @isnormal($T x) {
  return isfinite(x) && fabs$M(x) >= $SMALLEST;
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

//@ mul_hi type
static $T @mul_hi($T a, $T b) {
  if (sizeof a < 8) return ($T)(($ULONG)a * ($ULONG)b >> $BITS % 64);
  return $SIGNED ? ($T)__mul64hi(a, b) : ($T)__umul64hi(a, b);
}

//@ clz type
static $T @clz($T x) {
  return sizeof x == 8 ? __clzll(x) : __clz((int)x) - (32 - $BITS);
}

//@ popcount type
static $T @popcount($T x) {
  return sizeof x == 8 ? __popcll(x) : __popc((unsigned)x);
}

//@ recip
// Within one ulp, and several times cheaper than a division.
static float @recip(float x) {
  float inverse;
  asm("rcp.approx.f32 %0, %1;" : "=f"(inverse) : "f"(x));
  return inverse;
}
