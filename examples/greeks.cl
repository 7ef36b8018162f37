// Monte Carlo for Asian calls, which pay what the geometric mean of the price exceeds the strike by.

uint scramble(uint x) {
  x = (x ^ (x >> 16)) * 0x85ebca6bu;
  x = (x ^ (x >> 13)) * 0xc2b2ae35u;
  return x ^ (x >> 16);
}

// A number in (0, 1), the next of the sequence that `state` is in.
float uniform(uint* state) {
  *state += 0x9e3779b9u;
  return ((scramble(*state) >> 9) + 0.5f) / (1 << 23);
}

float normal(uint* state) {
  float radius = sqrt(-2 * log(uniform(state)));
  return radius * cos(2 * M_PI_F * uniform(state));
}

// max(x, 0) with its corner rounded. The corner holds all of gamma, and no path would hit it.
float rounded_max(float x, float width) {
  return fmax(x, 0) + width * log1p(exp(-fabs(x) / width));
}

// One work-item follows one path of one option, and writes its discounted payoff.
kernel void asian_call(global const float* spot, global const float* volatility,
                       global const float* rate, global const float* maturity,
                       float strike, int dates, uint seed, global float* payoff) {
  int option = get_global_id(1), path = option * get_global_size(0) + get_global_id(0);
  uint state = scramble(scramble(seed) + path);
  float sigma = volatility[option], dt = maturity[option] / dates;
  float drift = (rate[option] - 0.5f * sigma * sigma) * dt, spread = sigma * sqrt(dt);

  float log_return = 0, total = 0;
  for (int date = 0; date < dates; date++) {
    log_return += drift + spread * normal(&state);
    total += log_return;
  }
  float mean = spot[option] * exp(total / dates);
  payoff[path] = exp(-rate[option] * maturity[option]) * rounded_max(mean - strike, strike / 1000);
}
