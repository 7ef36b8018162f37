// How high each of many pendulums stands after a number of time steps.
kernel void pendulum(global const float* angle, global const float* length,
                     global float* height, float dt, int steps) {
  size_t i = get_global_id(0);
  float theta = angle[i], omega = 0.0f;
  for (int s = 0; s < steps; s++) {
    omega -= dt * 9.81f / length[i] * sin(theta);
    theta += dt * omega;
  }
  height[i] = length[i] * (1.0f - cos(theta));
}
