// Program-scope variables, and a struct of pointers that is passed by value.
// grid: 16
// group: 8
// wrt: job_in job_gain bias weights
// of: job_out total
// job_in = uniform(-1, 1, 16)
// job_out = zeros(16)
// job_gain = 0.7
// job_count = 14
// bias = 0.25
// total = zeros(1)
// weights = uniform(-1, 1, 3)
#ifdef ORACLE
kernel void k(global const float* in, global float* out, float gain, int count, float bias,
              global float* total, global const float* weights) {
  if (get_global_id(0) > 0) return;
  for (int i = 0; i < count; i++) {
    float sum = bias;
    for (int j = 0; j < 3; j++) sum += weights[j] * in[i + j] * (j + 1) * (i % 2 ? 0.5f : 2.0f);
    total[0] += out[i] = gain * sin(sum);
  }
}
#else
__constant__ float weights[3];
__constant__ float bias;
__constant__ float steps[] = {1, 2, 3};
__device__ float parities[2] = {2, 0.5};
__device__ float total;

struct Buffers {
  const float* __restrict__ in;
  float* out;
};

struct Job : Buffers {
  float gain;
  int count;
};

struct Activation {
  __device__ float operator()(float x) const { return sinf(x); }
};

__device__ float filtered(const Job& job, int i) {
  float sum = bias;
  for (int j = 0; j < 3; j++) sum += weights[j] * job.in[i + j] * steps[j] * parities[i % 2];
  return sum;
}

__global__ void k(Job job, Activation activate) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < job.count) atomicAdd(&total, job.out[i] = job.gain * activate(filtered(job, i)));
}
#endif
