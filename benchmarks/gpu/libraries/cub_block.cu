// CUB's block- and warp-wide primitives
#include <cub/cub.cuh>

__global__ void sort_tiles(int *keys, float *values) {
  using Load = cub::BlockLoad<int, 128, 4, cub::BLOCK_LOAD_TRANSPOSE>;
  using Sort = cub::BlockRadixSort<int, 128, 4, float>;
  __shared__ union { Load::TempStorage load; Sort::TempStorage sort; } storage;
  int mine[4], start = blockIdx.x * 512;
  float carried[4];
  Load(storage.load).Load(keys + start, mine);
  cub::LoadDirectBlocked(threadIdx.x, values + start, carried);
  __syncthreads();
  Sort(storage.sort).SortBlockedToStriped(mine, carried);
  cub::StoreDirectStriped<128>(threadIdx.x, keys + start, mine);
  cub::StoreDirectStriped<128>(threadIdx.x, values + start, carried);
}

__global__ void scan_and_reduce(const float *in, float *out, float *totals) {
  using Scan = cub::BlockScan<float, 256>;
  using Reduce = cub::WarpReduce<float>;
  __shared__ Scan::TempStorage scan;
  __shared__ Reduce::TempStorage reduce[8];
  int i = blockIdx.x * 256 + threadIdx.x;
  Scan(scan).ExclusiveSum(in[i], out[i]);
  float total = Reduce(reduce[threadIdx.x / 32]).Sum(out[i]);
  if (threadIdx.x % 32 == 0) totals[i / 32] = total;
}

__global__ void count_bytes(const unsigned char *in, unsigned *bins) {
  using Histogram = cub::BlockHistogram<unsigned char, 128, 4, 256>;
  __shared__ Histogram::TempStorage storage;
  unsigned char mine[4];
  cub::LoadDirectStriped<128>(threadIdx.x, in + blockIdx.x * 512, mine);
  Histogram(storage).Histogram(mine, bins + blockIdx.x * 256);
}
