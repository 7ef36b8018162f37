// Loads and stores for the lanes of a gang. None touches the memory of an inactive lane.
// Those for `words`, `longs` and `bytes` move numbers of 32, of 64 and of fewer bits.

//@ v_loose type
typedef @v @v_loose __attribute__((aligned(1), may_alias));

//@ load_bytes type
static @v @load_bytes(const char* at, kg_mask mask) {
  if (kg_bits(mask) == KG_ALL_BITS) return *(@v_loose*)at;
  $T lanes[KG_LANES] = {0};
  KG_EACH_LANE(mask) lanes[kg_lane] = ((@loose*)at)[kg_lane];
  return *(@v_loose*)lanes;
}

//@ load_words type
static @v @load_words(const char* at, kg_mask mask) {
#if KG_X86 == 64
  @v x = {0};
  KG_EACH_PART(x) KG_PART(kg_floats, x) =
    __builtin_ia32_loadups512_mask((void*)(at + 64 * part), (kg_floats){0}, kg_bits(mask) >> 16 * part);
  return x;
#elif KG_X86 == 32
  @v x = {0};
  KG_EACH_PART(x) KG_PART(kg_floats, x) = __builtin_ia32_maskloadps256((void*)(at + 32 * part), KG_PART(kg_ints, mask));
  return x;
#else
  return @load_bytes(at, mask);
#endif
}

//@ load_longs type
static @v @load_longs(const char* at, kg_mask mask) {
#if KG_X86 == 64
  @v x = {0};
  KG_EACH_PART(x) KG_PART(kg_doubles, x) =
    __builtin_ia32_loadupd512_mask((void*)(at + 64 * part), (kg_doubles){0}, kg_bits(mask) >> 8 * part);
  return x;
#elif KG_X86 == 32
  @v x = {0};
  @v_bits wide = KG_CONVERT(@v_bits, mask);
  KG_EACH_PART(x) KG_PART(kg_doubles, x) = __builtin_ia32_maskloadpd256((void*)(at + 32 * part), KG_PART(kg_longs, wide));
  return x;
#else
  return @load_bytes(at, mask);
#endif
}

//@ store_bytes type
static void @store_bytes(char* at, @v x, kg_mask mask) {
  if (kg_bits(mask) == KG_ALL_BITS) *(@v_loose*)at = x;
  else KG_EACH_LANE(mask) ((@loose*)at)[kg_lane] = x[kg_lane];
}

//@ store_words type
// The masked store of AVX2 is slow on AMD's processors.
static void @store_words(char* at, @v x, kg_mask mask) {
#if KG_X86 == 64
  KG_EACH_PART(x) __builtin_ia32_storeups512_mask((void*)(at + 64 * part), KG_PART(kg_floats, x), kg_bits(mask) >> 16 * part);
#elif KG_X86 == 32
  if (__builtin_expect(!kg_any(~mask), 1)) *(@v_loose*)at = x;
  else KG_EACH_PART(x) __builtin_ia32_maskstoreps256((void*)(at + 32 * part), KG_PART(kg_ints, mask), KG_PART(kg_floats, x));
#else
  @store_bytes(at, x, mask);
#endif
}

//@ store_longs type
static void @store_longs(char* at, @v x, kg_mask mask) {
#if KG_X86 == 64
  KG_EACH_PART(x) __builtin_ia32_storeupd512_mask((void*)(at + 64 * part), KG_PART(kg_doubles, x), kg_bits(mask) >> 8 * part);
#else
  @store_bytes(at, x, mask);
#endif
}

//@ stream type
// A buffer that caches cannot hold is written past them, which saves reading what is replaced.
// clang would merge its own non-temporal store with the plain one.
static void @stream(char* at, @v x, size_t buffer_bytes) {
#if KG_X86
  if (buffer_bytes >= 32 << 20 && (size_t)at % 64 == 0) {
    KG_EACH_PART(x) __asm__("vmovntps %1, %0" : "=m"(KG_PART(kg_floats, *at)) : "v"(KG_PART(kg_floats, x)));
    return;
  }
#endif
  *(@v_loose*)at = x;
}

//@ load_spaced type
static @v @load_spaced(const char* at, long long step) {
  @v x = {0};
#pragma GCC unroll 32
  for (int lane = 0; lane < KG_LANES; lane++) x[lane] = *(@loose*)(at + lane * step);
  return x;
}

//@ store_spaced type
static void @store_spaced(char* at, long long step, @v x) {
#pragma GCC unroll 32
  for (int lane = 0; lane < KG_LANES; lane++) *(@loose*)(at + lane * step) = x[lane];
}

//@ gather_bytes variant type
static @v @gather_bytes(const char* base, kg_mask index, kg_mask mask) {
  $T lanes[KG_LANES] = {0};
  KG_EACH_LANE(mask) lanes[kg_lane] = *(@loose*)(base + index[kg_lane] * $VARIANTLL);
  return *(@v_loose*)lanes;
}

//@ is_row
// Whether the active lanes' indices turn out to be consecutive, as clamped ones mostly are.
static bool @is_row(kg_mask index, kg_mask mask) {
  typedef unsigned wrapping __attribute__((vector_size(4 * KG_LANES)));
  return !kg_any(mask & ((wrapping)index != (wrapping)KG_LANE_IDS + (unsigned)index[0]));
}

//@ gather_words variant type
static @v @gather_words(const char* base, kg_mask index, kg_mask mask) {
  if ($VARIANT == 4 && @is_row(index, mask)) return @load_words(base + index[0] * 4LL, mask);
#if KG_X86 == 64
  @v x = {0};
  KG_EACH_PART(x) KG_PART(kg_floats, x) =
    __builtin_ia32_gathersiv16sf((kg_floats){0}, base, KG_PART(kg_ints, index), kg_bits(mask) >> 16 * part, $VARIANT);
  return x;
#elif KG_X86 == 32
  @v x = {0};
  KG_EACH_PART(x) KG_PART(kg_floats, x) =
    __builtin_ia32_gatherd_ps256((kg_floats){0}, (void*)base, KG_PART(kg_ints, index), KG_PART(kg_floats, mask), $VARIANT);
  return x;
#else
  return @gather_bytes(base, index, mask);
#endif
}

//@ gather_longs variant type
static @v @gather_longs(const char* base, kg_mask index, kg_mask mask) {
  if ($VARIANT == 8 && @is_row(index, mask)) return @load_longs(base + index[0] * 8LL, mask);
#if KG_X86 == 64
  @v x = {0};
  KG_EACH_PART(x) KG_PART(kg_doubles, x) =
    __builtin_ia32_gathersiv8df((kg_doubles){0}, base, KG_PART(kg_half_ints, index), kg_bits(mask) >> 8 * part, $VARIANT);
  return x;
#elif KG_X86 == 32
  @v x = {0};
  @v_bits wide = KG_CONVERT(@v_bits, mask);
  KG_EACH_PART(x) KG_PART(kg_doubles, x) =
    __builtin_ia32_gatherd_pd256((kg_doubles){0}, (void*)base, KG_PART(kg_half_ints, index), KG_PART(kg_doubles, wide), $VARIANT);
  return x;
#else
  return @gather_bytes(base, index, mask);
#endif
}

//@ addresses
typedef unsigned long long @addresses __attribute__((vector_size(8 * KG_LANES)));

//@ gather_far type
// An inactive lane reads where an active one does.
static __attribute__((noinline)) @v @gather_far(@addresses at, kg_mask mask) {
  @addresses holds = KG_CONVERT(@addresses, mask), active = KG_SPLAT(@addresses, 0) + at[kg_first_lane(mask)];
  at = KG_PICK(holds, at, active);
  @v x = {0};
#pragma GCC unroll 32
  for (int lane = 0; lane < KG_LANES; lane++) x[lane] = *(@loose*)at[lane];
  return x;
}

//@ load_far type
// A tape is read so, at heights that differ between lanes only in theory.
static @v @load_far(@addresses at, kg_mask mask, @v load_row(const char*, kg_mask)) {
  @addresses starts = at - KG_CONVERT(@addresses, KG_LANE_IDS) * sizeof($T);
  unsigned long long start = starts[kg_first_lane(mask)];
  bool is_row = !kg_any(mask & KG_CONVERT(kg_mask, starts != start));
  return is_row ? load_row((const char*)start, mask) : @gather_far(at, mask);
}

//@ scatter variant type
static __attribute__((noinline)) void @scatter(char* base, kg_mask index, @v x, kg_mask mask) {
  const int* indices = (const int*)&index;
  const @loose* lanes = (const @loose*)&x;
  if (kg_any(~mask)) {
    KG_EACH_LANE(mask) *(@loose*)(base + indices[kg_lane] * $VARIANTLL) = lanes[kg_lane];
  } else if ($VARIANT == sizeof($T) && @is_row(index, mask)) {
    *(@v_loose*)(base + indices[0] * $VARIANTLL) = x;
  } else {
    for (int lane = 0; lane < KG_LANES; lane++) *(@loose*)(base + indices[lane] * $VARIANTLL) = lanes[lane];
  }
}

//@ scatter_far type
static __attribute__((noinline)) void @scatter_far(@addresses at, @v x, kg_mask mask) {
  KG_EACH_LANE(mask) *(@loose*)at[kg_lane] = x[kg_lane];
}

//@ add_to_each variant type
static __attribute__((noinline)) void @add_to_each(char* base, kg_mask index, long long scale, @v x, kg_mask mask, bool is_alone) {
  const int* indices = (const int*)&index;
  const $T* lanes = (const $T*)&x;
  mask &= KG_CONVERT(kg_mask, x != 0);
  if (is_alone) KG_EACH_LANE(mask) @add_to(base + indices[kg_lane] * scale, lanes[kg_lane], true);
  else KG_EACH_LANE(mask) @add_to(base + indices[kg_lane] * scale, lanes[kg_lane], false);
}

//@ add_to_far variant type
static __attribute__((noinline)) void @add_to_far(@addresses at, @v x, kg_mask mask, bool is_alone) {
  KG_EACH_LANE(mask & KG_CONVERT(kg_mask, x != 0)) @add_to((char*)at[kg_lane], x[kg_lane], is_alone);
}

//@ add_to_row_words variant type
static void @add_to_row_words(char* at, @v x, kg_mask mask, bool is_alone) {
  if (is_alone) @store_words(at, @load_words(at, mask) + x, mask);
  else @add_to_each(at, KG_LANE_IDS, 4, x, mask, false);
}

//@ add_to_row_longs variant type
static void @add_to_row_longs(char* at, @v x, kg_mask mask, bool is_alone) {
  if (is_alone) @store_longs(at, @load_longs(at, mask) + x, mask);
  else @add_to_each(at, KG_LANE_IDS, 8, x, mask, false);
}
