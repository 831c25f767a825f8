#include "prelude.h"
// neighbours come from the tile or, at its edges, from global memory
KERNEL k(const float *in, float *out, int radius) {
  __shared__ float tile[256];
  int t = threadIdx.x;
  const float *centre = in + radius + GID;
  tile[t] = *centre;
  __syncthreads();
  float s = 0;
  for (int d = -radius; d <= radius; d++) s += (unsigned)(t + d) < blockDim.x ? tile[t + d] : centre[d];
  out[GID] = s;
}
