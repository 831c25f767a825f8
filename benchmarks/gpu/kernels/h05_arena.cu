#include "prelude.h"
// an out-of-line bump allocator over dynamic shared memory, with the alignment known only at run time
extern __shared__ char smem[];
struct Arena { uptr cursor; };
static NOINLINE void *take(Arena &a, uptr bytes, uptr align) {
  uptr start = (a.cursor + align - 1) & ~(align - 1);
  a.cursor = start + bytes;
  return (void *)start;
}
KERNEL k(const float *x, float *out, int n) {
  Arena a{(uptr)smem};
  char *sign = (char *)take(a, n, 1);
  float *size = (float *)take(a, 4 * n, 16);
  int t = threadIdx.x;
  sign[t] = x[GID] < 0; size[t] = sign[t] ? -x[GID] : x[GID];
  __syncthreads();
  float s = 0;
  for (int j = 0; j < n; j++) s += sign[j] == sign[t] ? size[j] : 0;
  out[GID] = s;
}
