/* What a back end may call: plain versions, so that a call it chooses to make is counted. */
typedef unsigned char u8;
typedef unsigned u32;
typedef unsigned long long u64;

void *memset(void *to, int byte, u32 n) {
  for (u8 *p = to; n; n--) *p++ = byte;
  return to;
}
void *memmove(void *to, const void *from, u32 n) {
  u8 *p = to;
  const u8 *q = from;
  if (p < q) for (; n; n--) *p++ = *q++;
  else while (n--) p[n] = q[n];
  return to;
}
void *memcpy(void *to, const void *from, u32 n) { return memmove(to, from, n); }

#ifdef __arm__
#define ALIGNED_FORMS(name, ...)                                  \
  void name##4(__VA_ARGS__) __attribute__((alias(#name)));        \
  void name##8(__VA_ARGS__) __attribute__((alias(#name)));
void __aeabi_memcpy(void *to, const void *from, u32 n) { memmove(to, from, n); }
void __aeabi_memmove(void *to, const void *from, u32 n) { memmove(to, from, n); }
void __aeabi_memset(void *to, u32 n, int byte) { memset(to, byte, n); }
void __aeabi_memclr(void *to, u32 n) { memset(to, 0, n); }
ALIGNED_FORMS(__aeabi_memcpy, void *, const void *, u32)
ALIGNED_FORMS(__aeabi_memmove, void *, const void *, u32)
ALIGNED_FORMS(__aeabi_memset, void *, u32, int)
ALIGNED_FORMS(__aeabi_memclr, void *, u32)

/* The quotient goes in r0 and the remainder in r1, as the halves of a u64 do. */
u64 __aeabi_uidivmod(u32 n, u32 d) {
  u32 quotient = 0, bit = 1;
  for (; d < n && (int)d > 0; d <<= 1) bit <<= 1;
  for (; bit; bit >>= 1, d >>= 1)
    if (n >= d) n -= d, quotient |= bit;
  return (u64)n << 32 | quotient;
}
u64 __aeabi_idivmod(int n, int d) {
  u64 both = __aeabi_uidivmod(n < 0 ? -(u32)n : n, d < 0 ? -(u32)d : d);
  u32 quotient = both, remainder = both >> 32;
  return (u64)(n < 0 ? -remainder : remainder) << 32 | ((n ^ d) < 0 ? -quotient : quotient);
}
u32 __aeabi_uidiv(u32 n, u32 d) { return __aeabi_uidivmod(n, d); }
int __aeabi_idiv(int n, int d) { return __aeabi_idivmod(n, d); }

u64 __aeabi_lmul(u64 a, u64 b) {
  u32 x = a, y = b, low = x & 0xffff, high = x >> 16;
  u64 middle = (u64)(low * (y >> 16)) + high * (y & 0xffff);
  u32 top = high * (y >> 16) + x * (u32)(b >> 32) + y * (u32)(a >> 32);
  return low * (y & 0xffff) + (middle << 16) + ((u64)top << 32);
}
#endif
