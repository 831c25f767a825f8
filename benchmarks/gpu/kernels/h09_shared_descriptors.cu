#include "prelude.h"
// descriptors in shared memory, each with one field that points to global memory and one to shared
struct Job { const float *source; float *stage; int count; };
KERNEL k(const float *in, const int *counts, float *out) {
  __shared__ Job jobs[4];
  __shared__ float stage[4][64];
  int t = threadIdx.x;
  if (t < 4) jobs[t] = {in + (blockIdx.x * 4 + t) * 64, stage[t], counts[t]};
  __syncthreads();
  const Job &mine = jobs[t & 3];
  for (int i = t / 4; i < mine.count; i += blockDim.x / 4) mine.stage[i] = 2 * mine.source[i];
  __syncthreads();
  const Job &other = jobs[(t + 1) & 3];
  float s = 0;
  for (int i = 0; i < other.count; i++) s += other.stage[i];
  out[GID] = s;
}
