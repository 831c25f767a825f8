#include "prelude.h"
// spans passed and returned by value, over shared and over global memory
struct Span { float *data; int size; };
struct Halves { Span low, high; };
static NOINLINE Halves split(Span s) {
  int h = s.size / 2;
  return {{s.data, h}, {s.data + h, s.size - h}};
}
static NOINLINE float fold(Halves p) {
  float s = 0;
  for (int i = 0; i < p.low.size; i++) s += p.low.data[i] * p.high.data[i];
  return s;
}
KERNEL k(float *in, float *out, int n) {
  __shared__ float tile[256];
  tile[threadIdx.x] = in[GID];
  __syncthreads();
  Halves near = split({tile, (int)blockDim.x}), far = split({in, n});
  out[GID] = fold(near) - fold(far) + near.high.data[threadIdx.x / 2] + far.high.data[0];
}
