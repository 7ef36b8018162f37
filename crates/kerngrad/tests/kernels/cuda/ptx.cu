// Inline PTX that is understood on every device.
// grid: 32
// group: 32
// wrt: x
// of: y total
// x = uniform(0.5, 1.5, 32, 2)
// y = zeros(32)
// total = zeros(1)
#ifdef ORACLE
kernel void k(global const float2* x, global float* y, global float* total) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < 32; i++) {
    float value = exp2(x[i].x) * x[i].y + (i >> 1 & 3);
    value += i + 2 < 32 ? x[i + 2].x : 0.0f;
    y[i] = x[i].x > 1.0f ? value : -value;
    total[0] += 1 / x[i].y;
  }
}
#else
__global__ void k(const float2* x, float* y, float* total) {
  unsigned lane, field;
  float a, b, value, inverse;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  asm volatile("ld.global.nc.v2.f32 {%0, %1}, [%2];" : "=f"(a), "=f"(b) : "l"(x + lane));
  asm("bfe.u32 %0, %1, 1, %2;" : "=r"(field) : "r"(lane), "n"(2));
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(a));
  asm("fma.rn.f32 %0, %0, %1, %2;" : "+f"(value) : "f"(b), "f"(float(field)));
  asm volatile("" : "+f"(value) : : "memory");
  asm volatile("{ .reg .f32 r; .reg .pred p;\n"
               "  shfl.sync.down.b32 r|p, %1, 2, 0x1f, 0xffffffff;\n"
               "  @p add.f32 %0, %0, r; }"
               : "+f"(value) : "f"(a));
  asm("{ .reg .pred p; setp.gt.f32 p, %1, 0f3F800000; @!p neg.f32 %0, %0; }" : "+f"(value) : "f"(a));
  asm volatile("st.global.cs.f32 [%0], %1;" : : "l"(y + lane), "f"(value));
  asm("{ .reg .f32 t<2>; // One; or two.\n rcp.approx.f32 t1, %1; /* ; */ mov.f32 %0, t1; }" : "=f"(inverse) : "f"(b));
  asm volatile("red.global.add.f32 [%0], %1;" : : "l"(total), "f"(inverse));
}
#endif
