#include "prelude.h"
// a wave equation over three shared buffers, rotated through a table that the kernel rewrites
KERNEL k(const float *in, float *out, int steps) {
  __shared__ float a[258], b[258], c[258];
  float *ring[3] = {a, b, c};
  int t = threadIdx.x + 1, last = blockDim.x + 1;
  a[t] = b[t] = in[GID];
  if (t < 4) ring[t - 1][0] = ring[t - 1][last] = 0;
  __syncthreads();
  for (int s = 0; s < steps; s++) {
    float *old = ring[s % 3], *now = ring[(s + 1) % 3], *next = ring[(s + 2) % 3];
    next[t] = now[t] - old[t] + 0.5f * (now[t - 1] + now[t + 1]);
    if (s == 3) { ring[0] = b; ring[1] = a; }
    __syncthreads();
  }
  out[GID] = ring[steps % 3][t];
}
