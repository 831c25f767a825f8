#include "prelude.h"
// a list of tensors whose addresses travel as integers, with a pitch in bytes
struct Tensor { uptr address; uptr pitch; int rows; };
struct List { float *scales[2]; int count; };
static NOINLINE float *row(const Tensor &t, int r) { return (float *)(t.address + r * t.pitch); }
KERNEL k(const Tensor *tensors, List list, uptr out) {
  float s = 0;
  for (int i = 0; i < list.count; i++)
    for (int r = 0; r < tensors[i].rows; r++) s += row(tensors[i], r)[GID] * list.scales[i & 1][r];
  ((float *)out)[GID] = s;
}
