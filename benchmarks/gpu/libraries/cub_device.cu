// CUB's device-wide algorithms
#include <cub/cub.cuh>

void run(void *scratch, size_t &bytes, int *keys, int *sorted, float *in, float *out, int *offsets, int n) {
  cub::DeviceReduce::Sum(scratch, bytes, in, out, n);
  cub::DeviceScan::ExclusiveSum(scratch, bytes, keys, sorted, n);
  cub::DeviceSelect::Unique(scratch, bytes, keys, sorted, offsets, n);
  cub::DeviceSegmentedReduce::Max(scratch, bytes, in, out, n, offsets, offsets + 1);
  cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, n);
  cub::DeviceHistogram::HistogramEven(scratch, bytes, in, sorted, 65, 0.f, 1.f, n);
}
