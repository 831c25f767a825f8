#include "prelude.h"
// a workspace that is shared when it fits and global otherwise, used across barriers and by a callee
static NOINLINE int total(const int *v, int n) {
  int s = 0;
  for (int i = 0; i < n; i++) s += v[i];
  return s;
}
KERNEL k(const int *in, int *spill, int *out, int n) {
  __shared__ int fast[128];
  int *work = n <= 128 ? fast : spill + blockIdx.x * n;
  for (int i = threadIdx.x; i < n; i += blockDim.x) work[i] = in[blockIdx.x * n + i];
  __syncthreads();
  for (int h = n / 2; h >= 8; h /= 2) {
    for (int i = threadIdx.x; i < h; i += blockDim.x) work[i] += work[i + h];
    __syncthreads();
  }
  out[GID] = total(work, 8) + work[threadIdx.x & 7];
}
