// A single task that integrates a pendulum.
// grid: 1
// group: 1
// wrt: state dt
// of: state
// state = uniform(0.5, 1, 2)
// dt = 0.05
// steps = 40
#ifdef ORACLE
kernel void k(global float* state, float dt, int steps) {
  for (int i = 0; i < steps; i++) {
    state[1] -= dt * sin(state[0]);
    state[0] += dt * state[1];
  }
}
#else
#include <cmath>

struct Pendulum {
  float angle, speed;
  void advance(float dt) { angle += dt * (speed -= dt * std::sin(angle)); }
};

SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::single_task_kernel))
void k(Pendulum* state, float dt, int steps) {
  Pendulum pendulum = *state;
  while (steps-- > 0) pendulum.advance(dt);
  *state = pendulum;
}
#endif
