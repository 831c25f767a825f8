#include "prelude.h"
// a context that holds another by reference, through functions that other modules may define too
struct Grid { const float *cells; int width; };
struct Filter { const Grid &grid; const float *taps; int count; };
inline NOINLINE float at(const Grid &g, int x, int y) { return g.cells[y * g.width + x]; }
inline NOINLINE float apply(const Filter &f, int x, int y) {
  float s = 0;
  for (int i = 0; i < f.count; i++) s += f.taps[i] * at(f.grid, x + i, y);
  return s;
}
KERNEL k(const float *image, const float *taps, float *out, int width, int count) {
  __shared__ float near[32];
  if (threadIdx.x < count) near[threadIdx.x] = taps[threadIdx.x];
  __syncthreads();
  Grid g{image, width};
  Filter f{g, near, count};
  out[GID] = apply(f, threadIdx.x, blockIdx.x);
}
