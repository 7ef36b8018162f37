// Each kernel runs on 4 × 2 work-items, reads 512 floats, and gives each work-item 128 words.
#define ITEM (get_global_id(1) * get_global_size(0) + get_global_id(0))

typedef struct { int count[2]; float weight[3]; char flag; } Record;
typedef struct __attribute__((packed)) { char tag; float value; short rest; } Packed;
typedef struct { char tag; float3 direction; float2 pair[2]; double scale; } Options;
typedef union { float real[4]; uint bits[4]; ushort halves[8]; } Cell;

constant float limits[3] = {1.5f, INFINITY, -0.0f};
constant Record defaults[2] = {{{1, 2}, {0.5f, 0.25f, 3.0f}, 7}, {{3, 4}, {1e-30f, 2.0f, 4.0f}, -9}};
constant float2 corners[2] = {(float2)(1.0f, 2.0f), (float2)(3.0f, 4.0f)};

kernel void punning(global const float* x, global uint* output) {
  int i = ITEM;
  global uint* y = output + 128 * i;
  Cell cell;
  for (int k = 0; k < 4; k++) cell.real[k] = x[i + k];
  cell.bits[i % 4] ^= 0x80000000u;
  cell.halves[i] = 0x3f00;
  for (int k = 0; k < 4; k++) y[k] = as_uint(cell.real[k]);

  Record records[2] = {((global const Record*)x)[i], defaults[i % 2]};
  records[i % 2].weight[i % 3] = limits[i % 3];
  ((global Record*)(y + 8))[0] = records[0];
  y[16] = records[1].count[i % 2] + records[1].flag + as_uint(records[1].weight[0]);

  global Packed* packed = (global Packed*)(y + 20);
  packed[1].value = ((global const Packed*)x)[4 * i].rest + corners[i % 2].y;
  vstore3(vload3(i, x + 1), 1, (global float*)(y + 32));
  vstore16(vload16(i, x + 3).sfedcba9876543210, 0, (global float*)(y + 41));
  *(global double2*)(y + 64) = convert_double2(((global const float8*)x)[i].s27);
  *(global uchar4*)(y + 70) = as_uchar4(x[i]).wzyx;
}

kernel void pointers(global const float* x, global float* output) {
  int i = ITEM;
  global float* y = output + 128 * i;
  float first[3][4] = {{0}}, second[12];
  float *from = &first[0][0], *to = second;
  first[i % 3][i % 4] = x[i];
  for (int step = 0; step <= i; step++) {
    for (int k = 0; k < 12; k++) to[k] = from[(k + 1) % 12] + k;
    float* swapped = from;
    from = to;
    to = swapped;
  }
  for (global float* p = y; p < y + 12; p++) *p = from[p - y];

  global const float* table[3] = {x + 5, 0, x + i};
  global const float* chosen = table[i % 3];
  y[20] = chosen ? chosen[1] : -1.0f;
}

kernel void halves(global const float* x, global half* output) {
  int i = ITEM;
  global half* y = output + 256 * i;
  vstore_half(x[i], 0, y);
  vstore_half_rtp(x[i], 1, y);
  vstore_half_rtn(x[i], 2, y);
  vstore_half_rtz(x[i], 3, y);
  vstore_half4(vload4(i, x), 1, y);
  vstore_half3(vload_half3(1, y) * 2.0f, 4, y);
}

kernel void parameters(constant float* x, global float* output, uint bits, float3 triple,
                       double4 wide, Options options, local float* small, local float4* large) {
  int i = ITEM, own = get_local_id(1) * get_local_size(0) + get_local_id(0);
  global float* y = output + 128 * i;
  small[own] = x[i];
  large[own] = (float4)(triple, x[own]);
  barrier(CLK_LOCAL_MEM_FENCE);
  options.pair[i % 2].x = small[3 - own];
  vstore4(large[(own + 1) % 4], 0, y);
  vstore3(options.direction, 2, y);
  vstore2(options.pair[0] + options.pair[1], 5, y);
  vstore8(as_float8(wide), 2, y);
  vstore2(as_float2(options.scale), 12, y);
  y[30] = (bits >> 28) + options.tag;
  y[31] = get_group_id(0) + 10 * get_num_groups(0) + 100 * get_num_groups(1) + get_global_offset(0);
}
