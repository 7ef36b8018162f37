// What SYCL needs. These become members of the struct that holds `kg_item` and `kg_local`.

//@ to_bits type
static $U @to_bits($T x) {
  return sycl::bit_cast<$U>(x);
}

//@ from_bits type
static $T @from_bits($U bits) {
  return sycl::bit_cast<$T>(bits);
}

//@ negate type
// Intel's CPU runtime loses the result of a plain negation at a barrier.
static $T @negate($T x) {
  return copysign(x, @from_bits(~@to_bits(x)));
}

//@ from_half
// Not through `sycl::half`, which a device need not have.
static float @from_half(unsigned short bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  float size = exponent == 31 ? sycl::bit_cast<float>(0x7f800000 | fraction << 13)
                              : ldexp((float)(exponent ? fraction + 1024 : fraction), max(exponent, 1) - 25);
  return bits & 0x8000 ? -size : size;
}

//@ to_half variant type
static unsigned short @to_half($T x) {
  int sign = signbit(x) ? 0x8000 : 0;
  if (isnan(x) || isinf(x)) return sign | (isnan(x) ? 0x7e00 : 0x7c00);
  int exponent = max(ilogb(x), -14);
  int size = (exponent + 14) * 1024 + (int)fabs($VARIANT(ldexp(x, 10 - exponent)));
  bool rounds_outward = fabs($VARIANT(copysign(1.5$F, x))) == 2;
  return sign | min(size, rounds_outward ? 0x7c00 : 0x7bff);
}

//@ convert
// Not through `vec::convert`, which rounds integers to nearest in DPC++ whatever the mode.
template <class To, sycl::rounding_mode mode, class From> To @convert(From x) {
  To nearest = (To)x, infinity = std::numeric_limits<To>::infinity();
  bool down = mode == sycl::rounding_mode::rtn || (mode == sycl::rounding_mode::rtz && x > 0);
  bool is_past_range = std::is_integral_v<From> && nearest >= 2 * (To)(std::numeric_limits<From>::max() / 2 + 1);
  bool is_wrong = is_past_range ? down : down ? (From)nearest > x : (From)nearest < x;
  return is_wrong ? nextafter(nearest, down ? -infinity : infinity) : nearest;
}

//@ private_pointer
template <class T> auto @private_pointer(T* p) {
  using namespace sycl::access;
  return sycl::address_space_cast<address_space::private_space, decorated::no>(p);
}

//@ frexp type
static $T @frexp($T x) {
  int exponent;
  return sycl::frexp(x, @private_pointer(&exponent));
}

//@ frexp_exponent type
static int @frexp_exponent($T x) {
  int exponent;
  sycl::frexp(x, @private_pointer(&exponent));
  return exponent;
}

//@ modf type
static $T @modf($T x) {
  $T whole;
  return sycl::modf(x, @private_pointer(&whole));
}

//@ mul_hi type
static $T @mul_hi($T a, $T b) {
  return sycl::mul_hi(a, b);
}

//@ clz type
static $T @clz($T x) {
  return sycl::clz(x);
}

//@ popcount type
static $T @popcount($T x) {
  return sycl::popcount(x);
}

//@ opaque
// Intel's CPU runtime can crash while it rebuilds a value from work-item ids after each barrier.
static int @opaque(int x) {
  volatile int hidden = x;
  return hidden;
}

//@ local_id
static int @local_id(void) {
  return @opaque(kg_item.get_local_linear_id());
}

//@ local_size
static int @local_size(void) {
  return @opaque(kg_item.get_local_range().size());
}

//@ atomic_at
template <class T> auto @atomic_at(T* p) {
  return sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>(*p);
}

//@ swap_if
template <class T> T @swap_if(T* p, T expected, T desired) {
  @atomic_at(p).compare_exchange_strong(expected, desired);
  return expected;
}

//@ compare_exchange type
static $U @compare_exchange($T* p, $U expected, $U desired) {
  return @swap_if(($U*)p, expected, desired);
}

//@ fetch_add type
static $T @fetch_add($T* p, $T x) {
  return @atomic_at(p).fetch_add(x);
}

//@ accumulate type
static void @accumulate($T* p, $T x) {
  if (x != 0) @fetch_add(p, x);
}
