// How alike a query and each row of a matrix are. cosine.ll is this file through:
//   clang-22 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 -O1 -S -emit-llvm \
//       -fno-discard-value-names -Xclang -target-feature -Xclang +ptx80 cosine.cu -o cosine.ll
#include <__clang_cuda_builtin_vars.h>

static __attribute__((device, noinline)) float dot(const float *a, const float *b, int n) {
  float sum = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

extern "C" __attribute__((global)) void cosine(const float *__restrict__ query, const float *__restrict__ rows,
                                               float *__restrict__ out, int n) {
  __attribute__((shared)) float cached[256];
  cached[threadIdx.x] = query[threadIdx.x];
  __syncthreads();
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  const float *row = rows + id * n;
  out[id] = dot(cached, row, n) / __builtin_sqrtf(dot(row, row, n));
}
