// Pointers that stay in memory: a list in local memory, and a local table that other work-items read.
// grid: 16*N
// group: 8
// wrt: x
// of: y
// std: CL2.0
// large: 512
// drivers: all
// x = uniform(0.5, 1.5, 16*N)
// y = zeros(16*N)
#ifdef ORACLE
kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0), l = get_local_id(0), mirror = i - l + 7 - l;
  float product = 1.0f;
  for (int j = i - l % 4; j <= i; j++) product *= sin(x[j]);
  y[mirror] = product * (mirror % 2 ? sin(x[mirror]) : x[mirror]);
}
#else
typedef struct Node {
  float value;
  struct Node* next;
} Node;

typedef struct {
  const float* from;
  float* to;
} Job;

kernel void k(global const float* x, global float* y) {
  local Node nodes[8];
  local Job jobs[8];
  int i = get_global_id(0), l = get_local_id(0);
  nodes[l] = (Node){sin(x[i]), l % 4 ? (Node*)&nodes[l - 1] : NULL};
  jobs[l].from = i % 2 ? (const float*)&nodes[l].value : (const float*)(x + i);
  jobs[l].to = y + i;
  barrier(CLK_LOCAL_MEM_FENCE);
  float product = 1.0f;
  for (const Node* node = &nodes[l]; node; node = node->next) product *= node->value;
  Job job = jobs[7 - l];
  *job.to = product * *job.from;
}
#endif
