// Many kinds of instruction, each with a result of its own.
typedef struct __attribute__((packed)) { char tag; int value; } Packed;
typedef struct { short low; float2 pair; } Record;
constant Record records[2] = {{1, (float2)(0.5f, -2)}, {-3, (float2)(4, 8)}};
constant Packed packed[2] = {{1, 70000}, {2, -5}};

kernel void k(global const float* x, global const int* n, global float* out) {
  local int cell[4];
  int i = get_global_id(0), a = n[i], b = n[7 - i];
  uint u = a, v = b;
  float p = x[i], q = x[7 - i], whole;
  float4 w = vload4(i & 1, x);
  out[48 * i] = i;
  global int* o = (global int*)out + 48 * i + 1;
  *o++ = a / (b | 1) + a % (b | 3);
  *o++ = u / (v | 1) + u % (v | 3);
  *o++ = (a >> (i + 1)) ^ (u >> i) ^ ((long)a << 33 >> 40);
  *o++ = (a < b) + 2 * (u < v) + 4 * (a >= b) + 8 * (u >= v) + 16 * !a;
  *o++ = (p < q) + 2 * (p != q) + 4 * !(p >= q) + 8 * isunordered(p, q) + 16 * islessgreater(p, q);
  *o++ = isnan(p) + 2 * isinf(p) + 4 * isfinite(p) + 8 * signbit(p) + 16 * isnormal(p);
  *o++ = any(w < q) + 2 * all(w < q);
  *o++ = min(a, b) ^ min(u, v) ^ clamp(a, -9, 9) ^ abs(a) ^ abs_diff(u, v);
  *o++ = mul_hi(a, b) ^ mul_hi(u, v) ^ hadd(a, b) ^ add_sat(u, v) ^ rotate(a, b);
  *o++ = clz(a) + 64 * popcount(a) + upsample((char)a, (uchar)b);
  *o++ = convert_int_sat_rtp(p) ^ convert_uchar_sat(a) ^ convert_short_sat(u) ^ convert_uint_sat(p);
  *o++ = as_int(convert_float_rtz(a * 4099)) ^ as_int((float)u) ^ (char)a ^ (ushort)b;
  *o++ = as_int(fract(1.75f * i, &whole) + whole);
  *o++ = as_int(select(w, w.wzyx, (int4)(a, b, -a, -b)).z);
  *o++ = as_int(shuffle(w, (uint4)(u, v, 1, 2)).y);
  *o++ = as_int(((float8)(w.xy, 1, 2, w)).odd.s2) ^ as_int(w[i & 3]);
  *o++ = records[i & 1].low + records[i & 1].pair.y + packed[i & 1].value;
  *o++ = get_global_size(0) + 16 * get_num_groups(0) + 256 * get_local_size(i & 3) + get_work_dim();
  vstore_half_rtz(0.3f * i, 0, (global half*)o);
  o[1] = as_int(vload_half(0, (global half*)o));
  o += 2;
  switch ((long)a) {
    case -7: *o = 1; break;
    case 3: case 1L << 40: *o = 2;
    default: *o += 4;
  }
  o++;
  int squares[6] = {0};
  for (int j = i; j != 0; j--) squares[j % 6] += j * j;
  *o++ = squares[i % 6];
  if (i < 4) cell[i] = i == 3 ? -1 : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_sub(cell, i);
  atomic_max(cell + 1, a);
  atomic_cmpxchg(cell + 2, 0, 5);
  atomic_min((local uint*)cell + 3, u);
  barrier(CLK_LOCAL_MEM_FENCE);
  *o++ = cell[i & 3];
}
