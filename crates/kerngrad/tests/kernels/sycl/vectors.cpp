// `vec` and `marray`, with swizzles and the built-in functions.
// grid: 8
// group: 4
// wrt: p
// of: q
// p = uniform(0.3, 1.2, 8, 4)
// q = zeros(8, 8)
#ifdef ORACLE
kernel void k(global const float4* p, global float8* q) {
  float4 v = p[get_global_id(0)];
  float3 n = normalize(cross(v.xyz, (float3)(1, v.w, -1)));
  float4 low = (float4)(n, dot(v, v)) * exp(-v) + fmax(v, 0.7f) / length(v.lo);
  low.zx += v.hi * 2;
  float4 high = mix(v, sin(v), 0.25f) + (v > 0.8f ? v * v : pown(v, 3)) + floor(v * 4) * v;
  high.x += cos(v.y) * sin(v.y) + clamp(v.z, 0.5f, 1.0f) + sqrt(v.x * v.w);
  q[get_global_id(0)] = (float8)(low, high);
}
#else
extern "C" SYCL_EXTERNAL SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))
void k(const sycl::float4* p, float* q) {
  sycl::id<1> i = sycl::this_work_item::get_nd_item<1>().get_global_id();
  const sycl::float4 v = p[i];
  sycl::float3 n = sycl::normalize(sycl::cross(v.swizzle<0, 1, 2>(), sycl::float3(1, v.w(), -1)));
  sycl::float4 low = sycl::float4(n, sycl::dot(v, v)) * sycl::exp(-v) + sycl::fmax(v, 0.7f) / sycl::length(v.lo());
  low.swizzle<sycl::elem::z, sycl::elem::x>() += v.hi() * 2;
  sycl::float4 high = sycl::mix(v, sycl::native::sin(v), 0.25f) + sycl::select(sycl::pown(v, 3), v * v, v > 0.8f);
  high += (v * 4).convert<int>().convert<float>() * v;
  float cosine, sine = sycl::sincos(v.y(), &cosine);
  sycl::marray<float, 2> ends{v[0], v[3]};
  ends = sycl::sqrt(ends);
  high.x() += cosine * sine + sycl::clamp(v.z(), 0.5f, 1.0f) + ends[0] * ends[1];
  sycl::vec<float, 8>(low, high).store(i, sycl::global_ptr<float>(q));
}
#endif
