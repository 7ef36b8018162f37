// The device's fastest float atomic, for the baselines.
void atomic_add_float(volatile global float* address, float value) {
#if defined(NVIDIA)
  asm volatile("red.global.add.f32 [%0], %1;" : : "l"(address), "f"(value) : "memory");
#elif defined(__opencl_c_ext_fp32_global_atomic_add)
  atomic_fetch_add_explicit((volatile global atomic_float*)address, value, memory_order_relaxed);
#else
#ifdef FINDS_RACES
  // Any first guess will do, and a plain read would be reported.
  uint seen = 0, expected;
#else
  uint seen = as_uint(*address), expected;
#endif
  do {
    expected = seen;
    uint sum = as_uint(as_float(expected) + value);
    seen = atomic_cmpxchg((volatile global uint*)address, expected, sum);
  } while (seen != expected);
#endif
}
