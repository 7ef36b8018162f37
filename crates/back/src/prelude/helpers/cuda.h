// What CUDA needs besides its math built-ins.

//@ bitcast
template <class To, class From> static __device__ inline To @bitcast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

//@ to_bits type
static $U @to_bits($T x) {
  return @bitcast<$U>(x);
}

//@ from_bits type
static $T @from_bits($U bits) {
  return @bitcast<$T>(bits);
}

//@ from_half
static float @from_half(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

//@ to_half variant type
static unsigned short @to_half($T x) {
  unsigned short bits;
  asm("cvt.$VARIANT.f16.f$BITS %0, %1;" : "=h"(bits) : "$REGISTER"(x));
  return bits;
}

//@ dynamic_shared
extern __shared__ __align__(128) unsigned char @dynamic_shared[];

//@ local_id
static int @local_id(void) {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

//@ local_size
static int @local_size(void) {
  return blockDim.x * blockDim.y * blockDim.z;
}

//@ compare_exchange type
static $U @compare_exchange($T* p, $U expected, $U desired) {
  return atomicCAS(($U*)p, expected, desired);
}

//@ fetch_add type
static $T @fetch_add($T* p, $T x) {
  return atomicAdd(p, x);
}

//@ accumulate type
static void @accumulate($T* p, $T x) {
  if (x != 0) atomicAdd(p, x);
}

//@ lane
static unsigned @lane(void) {
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

//@ active_lanes
static unsigned @active_lanes(void) {
  return __activemask();
}

//@ count_lanes
static int @count_lanes(unsigned mask) {
  return __popc(mask);
}

//@ ballot
static unsigned @ballot(unsigned mask, bool vote) {
  return __ballot_sync(mask, vote);
}

//@ shuffle_word
static unsigned @shuffle_word(unsigned mask, unsigned x, int lane) {
  return __shfl_sync(mask, x, lane);
}

//@ peers
// The active lanes that are known to share this lane's address.
static unsigned @peers(unsigned active, unsigned long long address) {
#if __CUDA_ARCH__ >= 700
  return __match_any_sync(active, address);
#else
  return 1u << @lane();
#endif
}

//@ sync_group
// After a loop of atomics, `__syncthreads` can let a warp through before all its lanes have come.
static void @sync_group(void) {
  __barrier_sync(0);
}
