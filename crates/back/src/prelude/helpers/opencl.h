// Helpers for OpenCL C.

//@ to_bits type
static $U @to_bits($T x) {
  return as_$U(x);
}

//@ from_bits type
static $T @from_bits($U bits) {
  return as_$T(bits);
}

//@ negate type
// Intel's CPU runtime loses the result of a plain negation at a barrier.
static $T @negate($T x) {
#ifdef __INTEL_LLVM_COMPILER
  return copysign(x, as_$T(~as_$U(x)));
#else
  return -x;
#endif
}

//@ from_half
static float @from_half(ushort bits) {
  return vload_half(0, (const half*)&bits);
}

//@ to_half variant type
static ushort @to_half($T x) {
  ushort bits;
  vstore_half_$VARIANT(x, 0, (half*)&bits);
  return bits;
}

//@ fract type
static $T @fract($T x) {
  $T whole;
  return fract(x, &whole);
}

//@ remquo_quotient type
static int @remquo_quotient($T x, $T y) {
  int quotient;
  remquo(x, y, &quotient);
  return quotient;
}

//@ ctz type
static $T @ctz($T x) {
  return popcount(($T)(~x & (x - 1)));
}

//@ opaque
// Intel's CPU runtime can crash while it rebuilds a value from work-item ids after each barrier.
static int @opaque(int x) {
#ifdef __INTEL_LLVM_COMPILER
  volatile int hidden = x;
  return hidden;
#else
  return x;
#endif
}

//@ local_id
static int @local_id(void) {
  return @opaque((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0));
}

//@ local_size
static int @local_size(void) {
  return @opaque(get_local_size(0) * get_local_size(1) * get_local_size(2));
}

//@ device_fence
static void @device_fence(void) {
#ifdef __NV_CL_C_VERSION
  __asm__ __volatile__("membar.gl;" ::: "memory");
#else
  mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

//@ compare_exchange space type
static $U @compare_exchange($SPACE$T* p, $U expected, $U desired) {
  return $ATOMIC_cmpxchg((volatile $SPACE$U*)p, expected, desired);
}

//@ fetch_add space type
static $T @fetch_add($SPACE$T* p, $T x) {
#ifdef __NV_CL_C_VERSION
  $T old;
  __asm__ __volatile__("atom.$PTX_SPACE.add.f$BITS %0, [%1], %2;"
                       : "=$REGISTER"(old) : "l"((ulong)p), "$REGISTER"(x) : "memory");
  return old;
#else
  return @atomic(p, x);
#endif
}

//@ accumulate space type
static void @accumulate($SPACE$T* p, $T x) {
  if (x == 0) return;
#ifdef __NV_CL_C_VERSION
  __asm__ __volatile__("red.$PTX_SPACE.add.f$BITS [%0], %1;" :: "l"((ulong)p), "$REGISTER"(x) : "memory");
#else
  @atomic(p, x);
#endif
}

//@ sync_group
// After a loop of atomics, `barrier` can let a warp through before all its lanes have come.
static void @sync_group(void) {
  __asm__ __volatile__("barrier.sync 0;" ::: "memory");
}

//@ sync_warp
static void @sync_warp(void) {
  __asm__ __volatile__("bar.warp.sync 0xffffffff;" ::: "memory");
}

//@ active_lanes
#ifdef __NV_CL_C_VERSION
static uint @active_lanes(void) {
  uint mask;
  __asm__ __volatile__("activemask.b32 %0;" : "=r"(mask));
  return mask;
}
#endif

//@ count_lanes
#ifdef __NV_CL_C_VERSION
static int @count_lanes(uint mask) {
  return popcount(mask);
}
#endif

//@ ballot
#ifdef __NV_CL_C_VERSION
static uint @ballot(uint mask, bool vote) {
  uint votes;
  __asm__ __volatile__("{ .reg .pred kg_vote; setp.ne.u32 kg_vote, %1, 0; vote.sync.ballot.b32 %0, kg_vote, %2; }"
                       : "=r"(votes) : "r"((uint)vote), "r"(mask));
  return votes;
}
#endif

//@ shuffle_word
#ifdef __NV_CL_C_VERSION
static uint @shuffle_word(uint mask, uint x, int lane) {
  uint moved;
  __asm__ __volatile__("shfl.sync.idx.b32 %0, %1, %2, 31, %3;" : "=r"(moved) : "r"(x), "r"(lane), "r"(mask));
  return moved;
}
#endif

//@ peers
#ifdef __NV_CL_C_VERSION
// The lanes that share the first active lane's address, or else this lane alone.
static uint @peers(uint active, ulong address) {
  int leader = @first_lane(active);
  ulong low = @shuffle_word(active, (uint)address, leader);
  ulong high = @shuffle_word(active, (uint)(address >> 32), leader);
  bool follows = address == (high << 32 | low);
  uint followers = @ballot(active, follows);
  return follows ? followers : 1u << @lane();
}
#endif

//@ lane
#ifdef __NV_CL_C_VERSION
static uint @lane(void) {
  uint lane;
  __asm__("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
#endif

//@ image_is_unsigned
// Whether an image's integer channels are read and written as unsigned.
static bool @image_is_unsigned(int channel_type) {
  return channel_type == CLK_UNSIGNED_INT8 || channel_type == CLK_UNSIGNED_INT16
      || channel_type == CLK_UNSIGNED_INT32;
}
