// Thrust's algorithms, over iterators that carry their pointers in structs
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/device_ptr.h>
#include <thrust/gather.h>
#include <thrust/inner_product.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

struct IsOdd { __host__ __device__ bool operator()(int x) const { return x & 1; } };
struct ByTable {
  const float *table;
  __host__ __device__ bool operator()(int a, int b) const { return table[a] < table[b]; }
};

float run(thrust::device_ptr<int> keys, thrust::device_ptr<int> other, thrust::device_ptr<float> x,
          thrust::device_ptr<float> y, int n) {
  thrust::sort(keys, keys + n, ByTable{x.get()});
  thrust::gather(keys, keys + n, x, y);
  thrust::copy_if(keys, keys + n, other, IsOdd());
  thrust::reduce_by_key(keys, keys + n, x, other, y);
  thrust::lower_bound(x, x + n, y, y + n, other);
  return thrust::inner_product(x, x + n, y, 0.f);
}
