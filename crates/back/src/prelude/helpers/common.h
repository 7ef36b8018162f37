// Helpers that read the same in every dialect.

//@ scale type
// A product in which a zero seed wins over an infinite or NaN factor.
static $T @scale($T seed, $T factor) {
  return seed * (seed == ($T)(0) ? ($T)(0) : factor);
}

//@ combine variant type
static $T @combine($T a, $T b) {
  return $COMBINED;
}

//@ divide type
static $T @divide($T a, $T b) {
  return a / b;
}

//@ recip type
static $T @recip($T x) {
  return 1 / x;
}

//@ frexp type
static $T @frexp($T x) {
  int exponent;
  return frexp$M(x, &exponent);
}

//@ frexp_exponent type
static int @frexp_exponent($T x) {
  int exponent;
  frexp$M(x, &exponent);
  return exponent;
}

//@ lgamma_sign type
// Not through `lgamma_r`: NVIDIA's OpenCL gives no sign when the value goes unused.
static int @lgamma_sign($T x) {
  if (x > 0) return 1;
  return x < 0 && x != floor$M(x) ? (fmod$M(floor$M(x), 2.0$F) == 0 ? 1 : -1) : 0;
}

//@ modf type
static $T @modf($T x) {
  $T whole;
  return modf$M(x, &whole);
}

//@ nextafter_half
static unsigned short @nextafter_half(unsigned short x, unsigned short y) {
  int from = x & 0x8000 ? 0x8000 - x : x, to = y & 0x8000 ? 0x8000 - y : y;
  if ((x & 0x7fff) > 0x7c00 || (y & 0x7fff) > 0x7c00) return 0x7e00;
  if (from == to) return y;
  if (from == 0) return (y & 0x8000) | 1;
  return (from < to) == (from > 0) ? x + 1 : x - 1;
}

//@ polygamma_positive type
// Steps x up until the Euler-Maclaurin series of the Hurwitz zeta function converges.
static $T @polygamma_positive(int n, $T x) {
  $T sum = 0;
  for (; x < 12 + n; x += 1) sum += pow$M(x, ($T)(-1 - n));
  $T power = pow$M(x, ($T)(-n)), w = 1 / (x * x);
  sum += (n == 0 ? 0 - log$M(x) : power / n) + power / (2 * x);
  const $T bernoulli[7] = {
    1.0$F / 6, -1.0$F / 30, 1.0$F / 42, -1.0$F / 30, 5.0$F / 66, -691.0$F / 2730, 7.0$F / 6
  };
  $T term = power * w * (n + 1) / 2;
  for (int k = 1; k <= 7; k++) {
    sum += bernoulli[k - 1] * term;
    term *= w * ((n + 2 * k) * (n + 2 * k + 1)) / ((2 * k + 1) * (2 * k + 2));
  }
  for (int k = 1; k <= n; k++) sum = 0 - sum * k;
  return 0 - sum;
}

//@ polygamma type
// The derivative of order n + 1 of lgamma. Its reflection term has period one.
static $T @polygamma(int n, $T x) {
  if (!(x < 0)) return @polygamma_positive(n, x);
  $T mirrored = @polygamma_positive(n, 1 - x) - @polygamma_positive(n, ceil$M(x) - x);
  return @polygamma_positive(n, x - floor$M(x)) + (n % 2 == 0 ? mirrored : 0 - mirrored);
}

//@ atomic variant space type
// A compare-and-swap loop that starts from a guess: a plain read would race with other atomics.
static $T @atomic($SPACE$T* p, $T x) {
  $U expected, seen = 0;
  do {
    expected = seen;
    seen = @compare_exchange(p, expected, @to_bits(@combine(@from_bits(expected), x)));
  } while (seen != expected);
  return @from_bits(seen);
}

//@ accumulate_shared space type
// Work-items of a warp that add to one address sum their terms first.
static void @accumulate_shared($SPACE$T* p, $T x) {
#ifdef __NV_CL_C_VERSION
  unsigned active = @active_lanes();
  // On most trips of a loop with a cutoff, no lane has anything to add.
  if (@ballot(active, x != 0) == 0) return;
  unsigned peers = @peers(active, ($ULONG)p);
  unsigned lane = @lane(), lower = peers & ((1u << lane) - 1);
  if (peers == 0xffffffffu) {
    for (int d = 16; d > 0; d /= 2) x += @warp_shuffle(peers, x, lane ^ d);
  } else {
    // A tree over the peers: in each round, those of odd rank hand over their sums and drop out.
    unsigned higher = peers & (0xfffffffeu << lane);
    for (int rank = @count_lanes(lower); @ballot(active, higher != 0) != 0; rank /= 2) {
      $T next = @warp_shuffle(active, x, @first_lane(higher));
      if (higher != 0) x += next;
      higher &= @ballot(active, rank % 2 == 0);
    }
  }
  if (lower != 0) return;
#endif
  @accumulate(p, x);
}

//@ lockstep_max type
// The greatest `x` among the lanes that run together, where the device has such lanes.
static $T @lockstep_max($T x) {
#ifdef __NV_CL_C_VERSION
  unsigned active = @active_lanes(), greater = active;
  $T own = x;
  do {
    x = @warp_shuffle(active, own, @first_lane(greater));
    greater = @ballot(active, own > x);
  } while (greater != 0);
#endif
  return x;
}

//@ warp_shuffle type
#ifdef __NV_CL_C_VERSION
static $T @warp_shuffle(unsigned mask, $T x, int lane) {
  $U bits = @to_bits(x);
  $U moved = @shuffle_word(mask, (unsigned)bits, lane);
  if (sizeof x == 8) moved |= ($ULONG)@shuffle_word(mask, (unsigned)(($ULONG)bits >> 32), lane) << 32;
  return @from_bits(moved);
}
#endif

//@ first_lane
#ifdef __NV_CL_C_VERSION
static int @first_lane(unsigned mask) {
  return @count_lanes(~mask & (mask - 1));
}
#endif

//@ sub_group_id
static int @sub_group_id(void) {
  return (unsigned)@local_id() / 32;
}

//@ sub_group_local_id
static int @sub_group_local_id(void) {
  return @local_id() & 31;
}

//@ sub_group_size
static int @sub_group_size(void) {
  return min(32, @local_size() - (@local_id() & ~31));
}

//@ max_sub_group_size
static int @max_sub_group_size(void) {
  return min(32, @local_size());
}

//@ num_sub_groups
static int @num_sub_groups(void) {
  return (@local_size() + 31) / 32;
}
