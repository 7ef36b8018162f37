// Small-angle scattering from dilute spheres whose radii have a normal distribution.
// Lengths are in Å, q in 1/Å, and the intensity in 1/cm.

#define POINTS 61
#define SIGMAS 3.0f

// The difference in scattering length density from the solvent, in 1e-6/Å².
#define CONTRAST 5.0f

typedef struct { float fraction, radius, spread, background; } Model;

// 3 j1(x) / x. The closed form cancels for small x.
float sphere_amplitude(float x) {
  float x2 = x * x;
  if (x < 0.4f) return 1.0f - x2 * (0.1f - x2 * (1.0f / 280.0f - x2 / 15120.0f));
  float cosine, sine = sincos(x, &cosine);
  return 3.0f * (sine - x * cosine) / (x2 * x);
}

kernel void spheres(global const float* q, Model model, global float* intensity, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  float scattered = 0.0f, filled = 0.0f;
  for (int k = 0; k < POINTS; k++) {
    float t = SIGMAS * (2.0f * k / (POINTS - 1) - 1.0f);
    float r = model.radius * (1.0f + model.spread * t);
    if (r <= 0.0f) continue;
    float weight = exp(-0.5f * t * t), volume = 4.0f / 3.0f * M_PI_F * r * r * r;
    float amplitude = CONTRAST * volume * sphere_amplitude(q[i] * r);
    scattered += weight * amplitude * amplitude;
    filled += weight * volume;
  }
  intensity[i] = 1e-4f * model.fraction * scattered / filled + model.background;
}
