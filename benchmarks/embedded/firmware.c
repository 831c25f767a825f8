/* Narrow-integer routines in the manner of firmware. No libc. */
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16; typedef unsigned u32;
#define FN __attribute__((noinline))
FN u16 cobs_encode(const u8 *p, u16 n, u8 *out) {
  u16 o = 1, mark = 0; u8 code = 1;
  for (u16 i = 0; i < n; i++) {
    if (p[i]) { out[o++] = p[i]; code++; }
    if (!p[i] || code == 0xff) { out[mark] = code; code = 1; mark = o++; }
  }
  out[mark] = code;
  return o;
}
FN u16 slip_decode(const u8 *p, u16 n, u8 *out) {
  u16 o = 0; u8 escaped = 0;
  for (u16 i = 0; i < n; i++) {
    u8 c = p[i];
    if (escaped) { out[o++] = c == 0xdc ? 0xc0 : c == 0xdd ? 0xdb : c; escaped = 0; }
    else if (c == 0xdb) escaped = 1;
    else if (c != 0xc0) out[o++] = c;
  }
  return o;
}
FN u16 lfsr_whiten(u8 *p, u16 n, u16 state) {
  for (u16 i = 0; i < n; i++)
    for (u8 b = 0; b < 8; b++) { u8 bit = state & 1; state >>= 1; if (bit) state ^= 0xb400; p[i] ^= bit << b; }
  return state;
}
FN u8 crc7(const u8 *p, u8 n) {
  u8 c = 0;
  for (u8 i = 0; i < n; i++) {
    u8 d = p[i];
    for (u8 b = 0; b < 8; b++) { c <<= 1; if ((d ^ c) & 0x80) c ^= 0x09; d <<= 1; }
  }
  return c & 0x7f;
}
FN void insertion_sort(u8 *p, u8 n) {
  for (u8 i = 1; i < n; i++) {
    u8 v = p[i], j = i;
    for (; j > 0 && p[j - 1] > v; j--) p[j] = p[j - 1];
    p[j] = v;
  }
}
FN u16 count_found(const u16 *sorted, u16 n, const u16 *keys, u8 count) {
  u16 found = 0;
  for (u8 k = 0; k < count; k++) {
    u16 low = 0, high = n;
    while (low < high) { u16 mid = (low + high) >> 1; if (sorted[mid] < keys[k]) low = mid + 1; else high = mid; }
    if (low < n && sorted[low] == keys[k]) found++;
  }
  return found;
}
FN u16 isqrt_sum(const u16 *p, u8 n) {
  u16 sum = 0;
  while (n--) {
    u16 x = *p++, root = 0;
    for (u16 bit = 1 << 14; bit; bit >>= 2) {
      if (x >= root + bit) { x -= root + bit; root = (root >> 1) + bit; } else root >>= 1;
    }
    sum += root;
  }
  return sum;
}
FN u8 debounce(const u8 *samples, u16 n, u8 limit) {
  u8 level = 0, pressed = 0, presses = 0;
  for (u16 i = 0; i < n; i++) {
    if (samples[i] & 1) { if (level < limit) level++; } else if (level) level--;
    if (level == limit && !pressed) { pressed = 1; presses++; }
    if (level == 0) pressed = 0;
  }
  return presses;
}
FN s16 span(const s16 *x, u16 n) {
  s16 low = 32767, high = -32768;
  for (u16 i = 0; i < n; i++) { if (x[i] < low) low = x[i]; if (x[i] > high) high = x[i]; }
  return high - low;
}
FN void delta_encode(const s16 *x, u16 n, s8 *out) {
  s16 last = 0;
  for (u16 i = 0; i < n; i++) {
    s16 d = x[i] - last;
    if (d > 127) d = 127; else if (d < -128) d = -128;
    out[i] = d; last += d;
  }
}
FN u8 ring_write(u8 *ring, const u8 *p, u16 n, u8 size) {
  u8 head = 0, tail = 0;
  while (n--) {
    ring[head] = *p++;
    if (++head >= size) head = 0;
    if (head == tail && ++tail >= size) tail = 0;
  }
  return head ^ tail;
}
FN u16 upper_words(u8 *s) {
  u16 words = 0; u8 inside = 0;
  for (u16 i = 0; s[i]; i++) {
    u8 letter = (u8)((s[i] | 32) - 'a') < 26;
    if (letter && !inside) { words++; s[i] &= ~32; }
    inside = letter;
  }
  return words;
}
FN void draw_line(u8 *screen, u8 x1, u8 y1) {
  s16 error = x1 >> 1; u8 y = 0;
  for (u8 x = 0; x < x1; x++) {
    screen[(y >> 3) * 128 + x] |= 1 << (y & 7);
    error -= y1;
    if (error < 0) { y++; error += x1; }
  }
}
FN void box_blur(u8 *out, const u8 *in, u8 width, u8 height) {
  for (u8 y = 0; y < height; y++)
    for (u8 x = 1; x + 1 < width; x++) {
      u16 at = y * width + x, sum = in[at - 1] + 2 * in[at] + in[at + 1];
      out[at] = (sum + 2) >> 2;
    }
}
