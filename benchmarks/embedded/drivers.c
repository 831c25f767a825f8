/* Narrow-integer routines in the manner of drivers and protocol stacks. No libc. */
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16; typedef unsigned u32;
#define FN __attribute__((noinline))
FN u16 adler16(const u8 *p, u16 n) {
  u8 a = 1, b = 0;
  while (n--) {
    u16 t = a + *p++;
    while (t >= 251) t -= 251;
    a = t; t += b;
    b = t >= 251 ? t - 251 : t;
  }
  return b << 8 | a;
}
FN u8 nmea_check(const u8 *p, u8 n) {
  u8 sum = 0, fields = 0;
  for (u8 i = 1; i < n && p[i] != '*'; i++) { sum ^= p[i]; if (p[i] == ',') fields++; }
  return sum + fields;
}
FN u16 crc16_kermit(const u8 *p, u16 n) {
  u16 c = 0;
  for (; n; n--) {
    u8 d = *p++, q = (c ^ d) & 15;
    c = (c >> 4) ^ (q * 0x1081);
    q = (c ^ (d >> 4)) & 15;
    c = (c >> 4) ^ (q * 0x1081);
  }
  return c;
}
FN u16 xorshift_fill(u8 *p, u16 n, u16 x) {
  for (u16 i = 0; i < n; i++) { x ^= x << 7; x ^= x >> 9; x ^= x << 8; p[i] = x >> 3; }
  return x;
}
FN s16 quadrature(const u8 *p, u16 n) {
  static const s8 steps[16] = {0, 1, -1, 0, -1, 0, 0, 1, 1, 0, 0, -1, 0, -1, 1, 0};
  u8 state = 0; s16 position = 0;
  for (u16 i = 0; i < n; i++) {
    state = (state << 2 | (p[i] & 3)) & 15;
    position += steps[state];
    if (position < 0) position = 95; else if (position > 95) position = 0;
  }
  return position;
}
FN void median3(u8 *out, const u8 *in, u8 n) {
  for (u8 i = 2; i < n; i++) {
    u8 a = in[i - 2], b = in[i - 1], c = in[i], low = a < b ? a : b, high = a < b ? b : a;
    out[i] = c < low ? low : c > high ? high : c;
  }
}
FN void dither(u8 *p, u16 n) {
  s16 error = 0;
  for (u16 i = 0; i < n; i++) { s16 v = p[i] + error; u8 dot = v > 127 ? 255 : 0; error = v - dot; p[i] = dot; }
}
FN u16 mulaw(const s16 *x, u16 n, u8 *out) {
  u16 loud = 0;
  for (u16 i = 0; i < n; i++) {
    s16 v = x[i]; u8 sign = 0, exponent = 7;
    if (v < 0) { v = -v; sign = 0x80; }
    v += 132;
    for (u16 mask = 0x4000; exponent && !(v & mask); mask >>= 1) exponent--;
    out[i] = ~(sign | exponent << 4 | (v >> (exponent + 3) & 15));
    if (exponent > 1) loud++;
  }
  return loud;
}
FN u8 tlv_count(const u8 *p, u16 n) {
  u8 count = 0;
  for (u16 at = 0; at + 2 <= n;) { u8 length = p[at + 1] & 3; if (p[at] > 100) count++; at += 2 + length; }
  return count;
}
FN u16 unpack_runs(const u8 *p, u8 n, u8 *out) {
  u16 o = 0;
  for (u8 i = 0; i + 1 < n; i += 2) for (u8 run = p[i] & 7; run > 0; run--) out[o++] = p[i + 1];
  return o;
}
FN void reverse_bytes(u8 *p, u16 n) {
  for (u16 left = 0, right = n - 1; left < right; left++, right--) { u8 t = p[left]; p[left] = p[right]; p[right] = t; }
}
FN u16 divide_all(const u16 *p, u8 n, u8 divisor) {
  u16 total = 0;
  for (u8 i = 0; i < n; i++) {
    u16 q = p[i], r = 0;
    for (u8 b = 0; b < 16; b++) { r = r << 1 | q >> 15; q <<= 1; if (r >= divisor) { r -= divisor; q |= 1; } }
    total += q;
  }
  return total;
}
FN u16 soft_pwm(const u8 *duty, u8 channels, u16 ticks) {
  u8 phase = 0; u16 on = 0;
  while (ticks--) { phase += 5; for (u8 c = 0; c < channels; c++) if (duty[c] > phase) on++; }
  return on;
}
FN u8 next_task(u8 *wait, u8 n, u8 rounds) {
  u8 current = 0;
  while (rounds--)
    for (u8 i = 0; i < n; i++) { if (wait[i]) wait[i]--; if (wait[i] < wait[current]) current = i; }
  return current;
}
FN u8 luhn(const u8 *p, u8 n) {
  u8 sum = 0, twice = 0;
  for (s16 i = n - 1; i >= 0; i--) {
    u8 d = p[i] - '0';
    if (twice) { d *= 2; if (d > 9) d -= 9; }
    sum += d;
    if (sum >= 10) sum -= 10;
    twice = !twice;
  }
  return sum;
}
FN void circle(u8 *xs, u8 radius) {
  u8 x = radius, y = 0; s16 d = 1 - radius;
  while (x >= y) { xs[y] = x; y++; if (d < 0) d += 2 * y + 1; else { x--; d += 2 * (y - x) + 1; } }
}
FN u16 midi_notes(const u8 *p, u16 n) {
  u8 status = 0, need = 0; u16 notes = 0;
  for (u16 i = 0; i < n; i++) {
    u8 c = p[i];
    if (c & 0x80) { status = c >> 4; need = status == 12 || status == 13 ? 1 : 2; }
    else if (need && --need == 0) { if (status == 9 && c) notes++; need = 2; }
  }
  return notes;
}
FN void slew(s16 *x, u16 n, u8 rate) {
  s16 now = 0;
  for (u16 i = 0; i < n; i++) {
    s16 gap = x[i] - now;
    if (gap > rate) now += rate; else if (gap < -rate) now -= rate; else now = x[i];
    x[i] = now;
  }
}
FN u16 stuff_bits(const u8 *p, u8 n) {
  u16 sent = 0; u8 ones = 0;
  for (u8 i = 0; i < n; i++)
    for (u8 v = p[i], b = 8; b--; v >>= 1) { sent++; if (!(v & 1)) ones = 0; else if (++ones == 5) { sent++; ones = 0; } }
  return sent;
}
FN u16 sum_differences(const u8 *a, const u8 *b, u8 n, u16 limit) {
  u16 sum = 0;
  for (u8 i = 0; i < n && sum < limit; i++) sum += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
  return sum;
}
FN void shell_sort(u16 *p, u8 n) {
  for (u8 gap = n >> 1; gap; gap >>= 1)
    for (u8 i = gap; i < n; i++) {
      u16 v = p[i]; u8 j = i;
      for (; j >= gap && p[j - gap] > v; j -= gap) p[j] = p[j - gap];
      p[j] = v;
    }
}
FN u8 longest_word(const u8 *s) {
  u8 best = 0, length = 0;
  for (u8 c; (c = *s++);) { length = c == ' ' ? 0 : length + 1; if (length > best) best = length; }
  return best;
}
FN void vigenere(u8 *p, u16 n, const u8 *key, u8 length) {
  u8 k = 0;
  for (u16 i = 0; i < n; i++) {
    u8 c = p[i] - 'a';
    if (c < 26) { c += key[k] & 15; p[i] = 'a' + (c >= 26 ? c - 26 : c); if (++k == length) k = 0; }
  }
}
FN void envelope(const s8 *x, u16 n, u8 *out) {
  u16 level = 0;
  for (u16 i = 0; i < n; i++) {
    u16 size = (x[i] < 0 ? -x[i] : x[i]) << 8;
    if (size > level) level += (size - level) >> 2; else level -= level >> 5;
    out[i] = level >> 8;
  }
}
