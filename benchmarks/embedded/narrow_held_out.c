/* Narrow-integer routines that were written after type-promotion, and that it must not be tuned to. No libc. */
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16; typedef unsigned u32;
#define FN __attribute__((noinline))
FN u8 crc5_usb(const u8 *p, u16 n) {
  u8 c = 0x1f;
  while (n--) { u8 d = *p++; for (u8 b = 0; b < 8; b++, d >>= 1) c = (c ^ d) & 1 ? (c >> 1) ^ 0x14 : c >> 1; }
  return c ^ 0x1f;
}
FN u16 crc16_dnp(const u8 *p, u8 n) {
  u16 c = 0;
  for (u8 i = 0; i < n; i++) { c ^= p[i]; for (u8 b = 8; b; b--) if (c & 1) c = c >> 1 ^ 0xa6bc; else c >>= 1; }
  return ~c;
}
FN u16 ubx_checksum(const u8 *p, u16 n) {
  u8 a = 0, b = 0;
  while (n--) { a += *p++; b += a; }
  return b << 8 | a;
}
FN u8 carry_sum(const u8 *p, u16 n) {
  u16 s = 0;
  for (u16 i = 0; i < n; i++) { s += p[i]; if (s > 255) s -= 255; }
  return ~s;
}
FN u16 parse_hex(const u8 *p, u8 n) {
  u16 v = 0;
  for (u8 i = 0; i < n; i++) {
    u8 d = p[i] - '0';
    if (d > 9) { d = (p[i] | 32) - 'a'; if (d > 5) break; d += 10; }
    v = v << 4 | d;
  }
  return v;
}
FN u8 parse_address(const u8 *p, u8 n, u8 *out) {
  u8 parts = 0; u16 v = 0;
  for (u8 i = 0; i < n; i++) {
    u8 c = p[i];
    if (c == '.') { out[parts++] = v; v = 0; }
    else if (c >= '0' && c <= '9') { v = v * 10 + (c - '0'); if (v > 255) return 0; }
  }
  return parts;
}
FN void hex_encode(const u8 *p, u8 n, u8 *out) {
  while (n--) {
    u8 high = *p >> 4, low = *p++ & 15;
    *out++ = high < 10 ? high + '0' : high + 'a' - 10;
    *out++ = low < 10 ? low + '0' : low + 'a' - 10;
  }
}
FN void fade(u8 *p, u16 n, u8 step) {
  while (n--) { u8 v = *p; *p++ = v > step ? v - step : 0; }
}
FN void mix_audio(s8 *d, const s8 *s, u16 n, u8 volume) {
  for (u16 i = 0; i < n; i++) { s16 v = d[i] + (s[i] * volume >> 7); d[i] = v > 127 ? 127 : v < -128 ? -128 : v; }
}
FN s16 dc_block(s16 *x, u16 n) {
  s16 in = 0, out = 0, low = 0;
  for (u16 i = 0; i < n; i++) { s16 v = x[i]; out = v - in + out - (out >> 5); in = v; x[i] = out; if (out < low) low = out; }
  return low;
}
FN u8 uart_decode(const u8 *line, u16 n, u8 *out) {
  u8 bit = 0, byte = 0, got = 0;
  for (u16 i = 0; i < n; i++) {
    u8 level = line[i] & 1;
    if (bit == 0) { if (!level) bit = 1; }
    else if (bit <= 8) { byte = byte >> 1 | level << 7; bit++; }
    else { if (level) out[got++] = byte; bit = 0; }
  }
  return got;
}
FN u8 count_lines(const u8 *p, u16 n, u8 width) {
  u8 column = 0, lines = 1;
  while (n--) { u8 c = *p++; if (c == ',' || ++column >= width) { column = 0; lines++; } }
  return lines;
}
FN u16 longest_rise(const u8 *p, u16 n) {
  u16 best = 0, run = 0;
  for (u16 i = 1; i < n; i++) { run = p[i] >= p[i - 1] ? run + 1 : 0; if (run > best) best = run; }
  return best;
}
FN u8 selection_sort(u8 *p, u8 n) {
  u8 swaps = 0;
  for (u8 i = 0; i < n; i++) {
    u8 least = i;
    for (u8 j = i + 1; j < n; j++) if (p[j] < p[least]) least = j;
    if (least != i) { u8 t = p[i]; p[i] = p[least]; p[least] = t; swaps++; }
  }
  return swaps;
}
FN u16 multiply_all(const u8 *p, u8 n) {
  u16 total = 0;
  for (u8 i = 1; i < n; i++) { u16 a = p[i - 1]; for (u8 b = p[i]; b; b >>= 1, a <<= 1) if (b & 1) total += a; }
  return total;
}
FN void mirror_bits(u8 *p, u16 n, u8 bits) {
  while (n--) { u8 v = *p, r = 0; for (u8 b = bits; b; b--) { r = r << 1 | (v & 1); v >>= 1; } *p++ = r; }
}
FN u16 thermostat(const s16 *x, u16 n, s16 low, s16 high) {
  u16 ticks = 0; u8 on = 0, hold = 0;
  for (u16 i = 0; i < n; i++) {
    if (hold) hold--; else if (on ? x[i] > high : x[i] < low) { on = !on; hold = 5; }
    ticks += on;
  }
  return ticks;
}
FN void triangle(s8 *out, u16 n, u8 rate) {
  s16 v = 0; s8 way = 1;
  while (n--) { v += way * rate; if (v >= 127) { v = 127; way = -1; } else if (v <= -127) { v = -127; way = 1; } *out++ = v; }
}
FN u16 pack_bits(const u8 *p, u8 n, u8 *out) {
  u16 held = 0, o = 0; u8 bits = 0;
  for (u8 i = 0; i < n; i++) {
    held |= (p[i] & 127) << bits; bits += 7;
    if (bits >= 8) { out[o++] = held; held >>= 8; bits -= 8; }
  }
  return o;
}
FN u8 drain_queue(const u8 *ring, u8 tail, u8 head, u8 *out) {
  u8 count = 0;
  while (tail != head) { out[count++] = ring[tail]; tail = (tail + 1) & 127; }
  return count;
}
