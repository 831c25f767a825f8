#include "prelude.h"
// pointers that a callee hands back through references, and a cursor that another advances
static NOINLINE void bounds(const int *v, int n, int key, const int *&first, const int *&last) {
  for (first = v; first != v + n && *first < key;) first++;
  for (last = first; last != v + n && *last < key + 8;) last++;
}
static NOINLINE int next(const int *&cursor) { return *cursor++; }
KERNEL k(const int *sorted, const int *keys, int *out, int n) {
  __shared__ int head[32];
  if (threadIdx.x < 32) head[threadIdx.x] = sorted[threadIdx.x];
  __syncthreads();
  const int *a, *b, *c, *d;
  bounds(head, 32, keys[GID], a, b);
  bounds(sorted + 32, n - 32, keys[GID], c, d);
  int s = 0;
  while (a != b) s += next(a);
  while (c != d) s += next(c);
  out[GID] = s;
}
