#include "prelude.h"
// merge sort that swaps its source and its scratch at each level; one is shared and the other global
static __device__ void sort(int *from, int *to, int lo, int hi) {
  if (hi - lo < 2) return;
  int mid = (lo + hi) / 2;
  sort(to, from, lo, mid);
  sort(to, from, mid, hi);
  for (int k = lo, i = lo, j = mid; k < hi; k++)
    to[k] = i < mid && (j >= hi || from[i] <= from[j]) ? from[i++] : from[j++];
}
KERNEL k(int *keys, int n) {
  __shared__ int scratch[64 * 16];
  int *mine = keys + GID * n, *copy = scratch + threadIdx.x * 16;
  for (int i = 0; i < n; i++) copy[i] = mine[i];
  sort(copy, mine, 0, n);
}
