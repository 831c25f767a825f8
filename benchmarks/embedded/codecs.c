/* More narrow-integer routines: codecs, text and signals. No libc. */
typedef unsigned char u8; typedef signed char s8; typedef unsigned short u16; typedef short s16; typedef unsigned u32;
#define FN __attribute__((noinline))
FN u8 crc8_maxim(const u8 *p, u8 n) {
  u8 c = 0;
  while (n--) { u8 d = *p++; for (u8 i = 8; i; i--) { u8 mix = (c ^ d) & 1; c >>= 1; if (mix) c ^= 0x8c; d >>= 1; } }
  return c;
}
FN u16 crc16_xmodem(const u8 *p, u16 n) {
  u16 c = 0;
  for (u16 i = 0; i < n; i++) {
    c ^= (u16)p[i] << 8;
    for (u8 b = 0; b < 8; b++) c = c & 0x8000 ? (c << 1) ^ 0x1021 : c << 1;
  }
  return c;
}
FN u16 bsd_sum(const u8 *p, u16 n) {
  u16 s = 0;
  while (n--) s = (u16)((s >> 1) | (s << 15)) + *p++;
  return s;
}
FN u8 pearson(const u8 *p, u16 n, const u8 *table) {
  u8 h = n;
  do h = table[h ^ *p++]; while (--n);
  return h;
}
FN void rc4(u8 *s, u8 *p, u16 n) {
  u8 i = 0, j = 0;
  while (n--) { u8 t = s[++i]; j += t; s[i] = s[j]; s[j] = t; *p++ ^= s[(u8)(s[i] + t)]; }
}
FN u16 base64(const u8 *p, u16 n, u8 *out) {
  u16 o = 0, held = 0; u8 bits = 0;
  for (u16 i = 0; i < n; i++) {
    held = held << 8 | p[i]; bits += 8;
    while (bits >= 6) {
      u8 v = held >> (bits -= 6) & 63;
      out[o++] = v < 26 ? v + 'A' : v < 52 ? v + 71 : v < 62 ? v - 4 : v == 62 ? '+' : '/';
    }
  }
  return o;
}
FN u16 utf8_length(const u8 *p, u16 n) {
  u16 count = 0; u8 left = 0;
  while (n--) {
    u8 c = *p++;
    if (left) { if ((c & 0xc0) != 0x80) left = 0; else if (!--left) count++; }
    else if (c < 0x80) count++;
    else if (c >= 0xf0) left = 3; else if (c >= 0xe0) left = 2; else if (c >= 0xc2) left = 1;
  }
  return count;
}
FN void rot13(u8 *p, u8 n) {
  for (u8 i = 0; i < n; i++) {
    u8 c = p[i];
    if (c >= 'a' && c <= 'z') { c += 13; if (c > 'z') c -= 26; }
    else if (c >= 'A' && c <= 'Z') { c += 13; if (c > 'Z') c -= 26; }
    p[i] = c;
  }
}
FN u8 bcd_add(u8 *a, const u8 *b, u8 n) {
  u8 carry = 0;
  for (u8 i = n; i--;) {
    u8 low = (a[i] & 15) + (b[i] & 15) + carry, high = (a[i] >> 4) + (b[i] >> 4);
    if (low > 9) { low -= 10; high++; }
    carry = high > 9;
    if (carry) high -= 10;
    a[i] = high << 4 | low;
  }
  return carry;
}
FN u16 bit_count(const u8 *p, u16 n) {
  u16 total = 0;
  for (u16 i = 0; i < n; i++) for (u8 v = p[i]; v; v >>= 1) total += v & 1;
  return total;
}
FN u8 gf_dot(const u8 *a, const u8 *b, u8 n) {
  u8 sum = 0;
  for (u8 i = 0; i < n; i++)
    for (u8 x = a[i], y = b[i]; y; y >>= 1) { if (y & 1) sum ^= x; x = x & 0x80 ? x << 1 ^ 0x1b : x << 1; }
  return sum;
}
FN u8 gcd_pairs(const u8 *p, u8 n) {
  u8 best = 0;
  for (u8 i = 0; i + 1 < n; i += 2) {
    u8 a = p[i] | 1, b = p[i + 1] | 1;
    while (a != b) if (a > b) a -= b; else b -= a;
    if (a > best) best = a;
  }
  return best;
}
FN void moving_average(u8 *out, const u8 *in, u16 n) {
  u8 window[8], at = 0; u16 sum = 0;
  for (u8 i = 0; i < 8; i++) window[i] = 0;
  for (u16 i = 0; i < n; i++) { sum += in[i] - window[at]; window[at] = in[i]; at = (at + 1) & 7; out[i] = sum >> 3; }
}
FN s16 pid(const s16 *x, u16 n, s8 kp, s8 ki) {
  s16 integral = 0, drive = 0;
  for (u16 i = 0; i < n; i++) {
    s16 error = x[i] - drive;
    integral += error;
    if (integral > 1000) integral = 1000; else if (integral < -1000) integral = -1000;
    drive = (kp * error + ki * integral) >> 7;
  }
  return drive;
}
FN void adpcm(const u8 *p, u16 n, s16 *out) {
  s16 level = 0; u8 step = 4;
  for (u16 i = 0; i < n; i++) {
    u8 code = p[i] & 7; s16 change = (2 * code + 1) * step >> 3;
    level += p[i] & 8 ? -change : change;
    if (level > 2047) level = 2047; else if (level < -2048) level = -2048;
    if (code > 3) { if (step < 200) step += step >> 2; } else if (step > 4) step--;
    out[i] = level;
  }
}
FN u16 zero_crossings(const s8 *x, u16 n, s8 margin) {
  u16 count = 0; s8 side = 0;
  while (n--) {
    s8 v = *x++, now = v > margin ? 1 : v < -margin ? -1 : side;
    if (now != side) count++;
    side = now;
  }
  return count;
}
FN u8 histogram_mode(const u8 *p, u16 n, u16 *bins) {
  while (n--) bins[*p++ >> 2]++;
  u8 mode = 0;
  for (u8 i = 1; i < 64; i++) if (bins[i] > bins[mode]) mode = i;
  return mode;
}
FN u16 find_text(const u8 *text, u16 n, const u8 *word, u8 m) {
  for (u16 i = 0; i + m <= n; i++) {
    u8 j = 0;
    while (j < m && text[i + j] == word[j]) j++;
    if (j == m) return i;
  }
  return 0xffff;
}
FN void bubble_sort(s8 *p, u8 n) {
  for (u8 i = 0; i + 1 < n; i++)
    for (u8 j = 0; j + 1 < n - i; j++) if (p[j] > p[j + 1]) { s8 t = p[j]; p[j] = p[j + 1]; p[j + 1] = t; }
}
FN u16 format_numbers(const u16 *p, u8 n, u8 *out) {
  static const u16 powers[] = {10000, 1000, 100, 10, 1};
  u16 o = 0;
  for (u8 i = 0; i < n; i++) {
    u16 v = p[i];
    for (u8 k = 0; k < 5; k++) { u8 digit = '0'; while (v >= powers[k]) { v -= powers[k]; digit++; } out[o++] = digit; }
  }
  return o;
}
FN void blend565(u16 *d, const u16 *s, u16 n, u8 alpha) {
  while (n--) {
    u16 a = *d, b = *s++;
    u8 r = ((a >> 11) * alpha + (b >> 11) * (255 - alpha)) >> 8;
    u8 g = ((a >> 5 & 63) * alpha + (b >> 5 & 63) * (255 - alpha)) >> 8;
    u8 l = ((a & 31) * alpha + (b & 31) * (255 - alpha)) >> 8;
    *d++ = r << 11 | g << 5 | l;
  }
}
FN u8 clock_ticks(u8 *time, u16 ticks) {
  u8 s = time[0], m = time[1], h = time[2], days = 0;
  while (ticks--) if (++s >= 60) { s = 0; if (++m >= 60) { m = 0; if (++h >= 24) { h = 0; days++; } } }
  time[0] = s; time[1] = m; time[2] = h;
  return days;
}
FN void manchester(const u8 *p, u8 n, u16 *out) {
  for (u8 i = 0; i < n; i++) {
    u16 word = 0;
    for (u8 mask = 0x80; mask; mask >>= 1) word = word << 2 | (p[i] & mask ? 2 : 1);
    out[i] = word;
  }
}
FN s16 fir(const s8 *x, u8 n, const s8 *taps, u8 count) {
  s16 peak = -32768;
  for (u8 i = count; i < n; i++) {
    s16 sum = 0;
    for (u8 k = 0; k < count; k++) sum += x[i - k] * taps[k];
    if (sum > peak) peak = sum;
  }
  return peak;
}
