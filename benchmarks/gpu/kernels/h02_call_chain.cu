#include "prelude.h"
// three levels of calls, reached with shared, global and local operands
static NOINLINE void axpy(float *y, const float *x, float a, int n) {
  for (int i = 0; i < n; i++) y[i] += a * x[i];
}
static NOINLINE void gemv(float *y, const float *m, const float *x, int n) {
  for (int j = 0; j < n; j++) axpy(y, m + j * n, x[j], n);
}
static NOINLINE void layer(float *y, const float *m, const float *x, int n) {
  for (int i = 0; i < n; i++) y[i] = 0;
  gemv(y, m, x, n);
  for (int i = 0; i < n; i++) y[i] = y[i] > 0 ? y[i] : 0;
}
KERNEL k(const float *w, const float *in, float *out, int n) {
  __shared__ float first[64];
  float hidden[8];
  for (int i = threadIdx.x; i < n * n; i += blockDim.x) first[i] = w[i];
  __syncthreads();
  layer(hidden, first, in + GID * n, n);
  layer(out + GID * n, w + n * n, hidden, n);
}
