// Arithmetic and collectives on the lanes of a gang.

//@ v type
typedef $T @v __attribute__((vector_size(sizeof($T) * KG_LANES)));

//@ v_bits type
typedef $U @v_bits __attribute__((vector_size(sizeof($T) * KG_LANES)));

//@ ramp type
static @v @ramp($T first, $T step) {
  return KG_CONVERT(@v, KG_LANE_IDS) * step + first;
}

//@ select type
static @v @select(kg_mask mask, @v a, @v b) {
  @v_bits holds = KG_CONVERT(@v_bits, mask < 0);
  return KG_PICK(holds, a, b);
}

//@ v_min type
static @v @v_min(@v a, @v b) {
  return KG_PICK(a < b, a, b);
}

//@ v_max type
static @v @v_max(@v a, @v b) {
  return KG_PICK(a > b, a, b);
}

//@ v_abs type
static @v @v_abs(@v x) {
  return (@v)KG_PICK(x < 0, -(@v_bits)x, (@v_bits)x);
}

//@ v_rotate type
static @v @v_rotate(@v x, @v n) {
  return x << (n & ($BITS - 1)) | x >> (-n & ($BITS - 1));
}

//@ v_div type
// No quotient of 32-bit integers is near enough to a whole number to be rounded to it.
static @v @v_div(@v a, @v b) {
  typedef double wide __attribute__((vector_size(8 * KG_LANES)));
  return KG_CONVERT(@v, KG_CONVERT(wide, a) / KG_CONVERT(wide, b));
}

//@ v_rem type
static @v @v_rem(@v a, @v b) {
  return a - @v_div(a, b) * b;
}

//@ v_fabs type
static @v @v_fabs(@v x) {
  return (@v)((@v_bits)x & ($U)-1 >> 1);
}

//@ v_copysign type
static @v @v_copysign(@v x, @v sign) {
  return (@v)((@v_bits)@v_fabs(x) | ((@v_bits)sign & ($U)1 << ($BITS - 1)));
}

//@ v_signbit type
static kg_mask @v_signbit(@v x) {
  return KG_CONVERT(kg_mask, (@v_bits)x >> ($BITS - 1) != 0);
}

//@ v_isnan type
static kg_mask @v_isnan(@v x) {
  return KG_CONVERT(kg_mask, x != x);
}

//@ v_isinf type
static kg_mask @v_isinf(@v x) {
  return KG_CONVERT(kg_mask, @v_fabs(x) == $HIGHEST);
}

//@ v_isfinite type
static kg_mask @v_isfinite(@v x) {
  return KG_CONVERT(kg_mask, @v_fabs(x) < $HIGHEST);
}

//@ v_fmin type
static @v @v_fmin(@v x, @v y) {
  @v least = KG_PICK(y < x, y, x);
  return KG_PICK(x != x, y, least);
}

//@ v_fmax type
static @v @v_fmax(@v x, @v y) {
  @v greatest = KG_PICK(y > x, y, x);
  return KG_PICK(x != x, y, greatest);
}

//@ v_clamp type
static @v @v_clamp(@v x, @v low, @v high) {
  return @v_fmin(@v_fmax(x, low), high);
}

//@ v_fdim type
static @v @v_fdim(@v x, @v y) {
  return KG_PICK(x <= y, (@v){0}, x - y);
}

//@ v_step type
static @v @v_step(@v edge, @v x) {
  return KG_PICK(x < edge, (@v){0}, KG_SPLAT(@v, 1));
}

//@ v_smoothstep type
static @v @v_smoothstep(@v low, @v high, @v x) {
  @v t = @v_clamp((x - low) / (high - low), (@v){0}, KG_SPLAT(@v, 1));
  return t * t * (3 - 2 * t);
}

//@ v_sign type
static @v @v_sign(@v x) {
  @v unit = @v_copysign(KG_SPLAT(@v, 1), x), sign = KG_PICK(x == 0, x, unit);
  return KG_PICK(x == x, sign, (@v){0});
}

//@ v_fma type
static @v @v_fma(@v a, @v b, @v c) {
#if __has_builtin(__builtin_elementwise_fma)
  return __builtin_elementwise_fma(a, b, c);
#else
  for (int lane = 0; lane < KG_LANES; lane++) a[lane] = __builtin_fma$M(a[lane], b[lane], c[lane]);
  return a;
#endif
}

//@ v_instruction variant type
static @v @v_instruction(@v x) {
#if __has_builtin(__builtin_elementwise_$VARIANT)
  return __builtin_elementwise_$VARIANT(x);
#else
#pragma GCC unroll 32
  for (int lane = 0; lane < KG_LANES; lane++) x[lane] = __builtin_$VARIANT$M(x[lane]);
  return x;
#endif
}

//@ v_rsqrt type
// One of Newton's steps from the estimate. That is exact at zero and infinity, where the step is NaN.
static @v @v_rsqrt(@v x) {
#if KG_X86 == 64 && $BITS == 32
  KG_MAY_FUSE
  @v near = x;
  KG_EACH_PART(x) KG_PART(kg_floats, near) = __builtin_ia32_rsqrt14ps512_mask(KG_PART(kg_floats, x), (kg_floats){0}, -1);
  @v nearer = near + near * 0.5f * (1 - x * near * near);
  return KG_PICK(nearer == nearer, nearer, near);
#else
  return 1 / @v_instruction(x);
#endif
}

//@ v_round type
// Adds the greatest number below one half.
static @v @v_round(@v x) {
  @v almost_half = (@v)((@v_bits)KG_SPLAT(@v, 0.5) - 1);
  return @v_instruction(x + @v_copysign(almost_half, x));
}

//@ v_fract type
static @v @v_fract(@v x) {
  @v part = x - @v_instruction(x), zero = @v_copysign((@v){0}, x);
  part = KG_PICK(part == 1, (@v)((@v_bits)part - 1), part);
  return @select(KG_CONVERT(kg_mask, x == 0) | @v_isinf(x), zero, part);
}

//@ exp_single type
// Taylor's series near zero, times 2^n in one instruction or two factors, so that small results are rounded only once.
// Unlike glibc's, it needs no call and has no slow path for them.
static @v @exp_single(@v x) {
  KG_MAY_FUSE
  x = KG_PICK(x < -104, KG_SPLAT(@v, -104), x);
  x = KG_PICK(x > 89, KG_SPLAT(@v, 89), x);
  @v shifted = x * 1.44269504f + 0x1.8p23f, n = shifted - 0x1.8p23f;
  @v r = x - n * 0x1.62e4p-1f - n * 0x1.7f7d1cp-20f, square = r * r;
  @v high = (r * (1.0f / 5040) + 1.0f / 720) * square + (r * (1.0f / 120) + 1.0f / 24);
  @v near = (high * square + (r * (1.0f / 6) + 0.5f)) * square + r + 1;
#if KG_X86 == 64
  KG_EACH_PART(x) KG_PART(kg_floats, x) =
    __builtin_ia32_scalefps512_mask(KG_PART(kg_floats, near), KG_PART(kg_floats, n), (kg_floats){0}, -1, 4);
  return x;
#else
  @v_bits biased = (@v_bits)shifted + 254, first = biased >> 1 << 23;
  return near * (@v)first * (@v)((biased << 23) - first);
#endif
}

//@ mvec
// The name in glibc's vector math library of a function on one register, where there is that library.
#if defined(__GLIBC__) && defined(__x86_64__) && __GLIBC_MINOR__ >= 35 && KG_REGISTER == 64
#define KG_MVEC_32(name) _ZGVeN16##name
#define KG_MVEC_64(name) _ZGVeN8##name
#elif defined(__GLIBC__) && defined(__x86_64__) && __GLIBC_MINOR__ >= 35 && KG_REGISTER == 32
#define KG_MVEC_32(name) _ZGVdN8##name
#define KG_MVEC_64(name) _ZGVdN4##name
#elif defined(__GLIBC__) && defined(__x86_64__) && __GLIBC_MINOR__ >= 35
#define KG_MVEC_32(name) _ZGVbN4##name
#define KG_MVEC_64(name) _ZGVbN2##name
#elif defined(__GLIBC__) && defined(__aarch64__) && __GLIBC_MINOR__ >= 40
#define KG_MVEC_32(name) _ZGVnN4##name
#define KG_MVEC_64(name) _ZGVnN2##name
#endif
#define @mvec(bits, name) KG_MVEC_##bits(name)

//@ v_unary variant type
// Inactive lanes get a number that takes no slow path.
static @v @v_unary(@v x, kg_mask mask) {
#ifdef KG_MVEC_$BITS
  __attribute__((const)) kg_$Ts @mvec($BITS, v_$VARIANT$M)(kg_$Ts);
  x = @select(mask, x, KG_SPLAT(@v, 0.5));
  KG_EACH_PART(x) KG_PART(kg_$Ts, x) = @mvec($BITS, v_$VARIANT$M)(KG_PART(kg_$Ts, x));
#else
  KG_EACH_LANE(mask) x[kg_lane] = __builtin_$VARIANT$M(x[kg_lane]);
#endif
  return x;
}

//@ v_binary variant type
static @v @v_binary(@v x, @v y, kg_mask mask) {
#ifdef KG_MVEC_$BITS
  __attribute__((const)) kg_$Ts @mvec($BITS, vv_$VARIANT$M)(kg_$Ts, kg_$Ts);
  x = @select(mask, x, KG_SPLAT(@v, 1)), y = @select(mask, y, KG_SPLAT(@v, 1));
  KG_EACH_PART(x) KG_PART(kg_$Ts, x) = @mvec($BITS, vv_$VARIANT$M)(KG_PART(kg_$Ts, x), KG_PART(kg_$Ts, y));
#else
  KG_EACH_LANE(mask) x[kg_lane] = __builtin_$VARIANT$M(x[kg_lane], y[kg_lane]);
#endif
  return x;
}

//@ v_pown type
static @v @v_pown(@v x, kg_mask n, kg_mask mask) {
  if (!kg_any(mask & ((n < 0) | (n > 7)))) {
    @v one = KG_SPLAT(@v, 1), square = x * x;
    return @select(n << 31, x, one) * @select(n << 30, square, one) * @select(n << 29, square * square, one);
  }
  @v magnitude = @v_binary(@v_fabs(x), KG_CONVERT(@v, n), mask);
  return @select(n << 31, @v_copysign(magnitude, x), magnitude);
}

//@ v_powr type
static @v @v_powr(@v x, @v y, kg_mask mask) {
  @v power = @v_binary(@v_fabs(x), y, mask), infinity = KG_SPLAT(@v, $HIGHEST);
  @v_bits undefined = (@v_bits)(~(x >= 0) | (y != y) | ((y == 0) & ((x == 0) | (x == infinity))) |
                                ((x == 1) & (@v_fabs(y) == infinity)));
  return (@v)((@v_bits)power | undefined);
}

//@ v_shuffle type
static @v @v_shuffle(@v x, kg_mask from) {
  @v moved = x;
#pragma GCC unroll 32
  for (int lane = 0; lane < KG_LANES; lane++) moved[lane] = x[from[lane] & (KG_LANES - 1)];
  return moved;
}

//@ v_permute type
// A shuffle whose lanes need not be constants. Left to itself, clang would move each on its own.
static @v @v_permute(@v x, kg_mask from) {
#if KG_X86 == 64 && KG_LANES == 16 && $BITS == 64 && defined __clang__
  @v moved = x;
  @v_bits wide = KG_CONVERT(@v_bits, from);
  const kg_doubles* halves = (const kg_doubles*)&x;
  KG_EACH_PART(x) KG_PART(kg_doubles, moved) =
    __builtin_ia32_vpermi2varpd512(halves[0], KG_PART(kg_longs, wide), halves[1]);
  return moved;
#elif KG_X86 == 64 && KG_LANES == 16 && $BITS == 32 && defined __clang__
  return (@v)__builtin_ia32_permvarsi512((kg_ints)x, (kg_ints)from);
#else
  return @v_shuffle(x, from);
#endif
}

//@ v_combine variant type
static @v @v_combine(@v a, @v b) {
  return $COMBINED_LANES;
}

//@ v_reduce variant type
static $T @v_reduce(@v x, kg_mask mask) {
  x = @select(mask, x, KG_SPLAT(@v, $IDENTITY));
#pragma GCC unroll 5
  for (int distance = KG_LANES / 2; distance > 0; distance /= 2)
    x = @v_combine(x, @v_shuffle(x, KG_LANE_IDS ^ distance));
  return x[0];
}

//@ v_lower variant type
static @v @v_lower(@v x, int distance) {
  return @select(KG_LANE_IDS >= distance, @v_shuffle(x, KG_LANE_IDS - distance), KG_SPLAT(@v, $IDENTITY));
}

//@ v_scan variant type
static @v @v_scan(@v x, kg_mask mask) {
  x = @select(mask, x, KG_SPLAT(@v, $IDENTITY));
#pragma GCC unroll 5
  for (int distance = 1; distance < KG_LANES; distance *= 2) x = @v_combine(@v_lower(x, distance), x);
  return x;
}

//@ v_scan_before variant type
static @v @v_scan_before(@v x, kg_mask mask) {
  return @v_lower(@v_scan(x, mask), 1);
}
