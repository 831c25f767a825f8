/* More loops of the same kinds as loops.c, to check that the cost model is general. */
#include <stddef.h>
#include <stdint.h>

// run: * * 150
unsigned sad(const uint8_t *a, const uint8_t *b, int n) {
    unsigned s = 0;
    for (int i = 0; i < n; i++) s += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
    return s;
}

// run: * 150
void prefix(unsigned *a, int n) {
    for (int i = 1; i < n; i++) a[i] += a[i - 1];
}

// run: * * * 14 19
void matvec(unsigned *y, const unsigned *a, const unsigned *x, int rows, int columns) {
    for (int i = 0; i < rows; i++) {
        y[i] = 0;
        for (int j = 0; j < columns; j++) y[i] += a[i * columns + j] * x[j];
    }
}

// run: * * * 80
void complex_multiply(int16_t *c, const int16_t *a, const int16_t *b, int n) {
    for (int i = 0; i < 2 * n; i += 2) {
        c[i] = ((unsigned)(a[i] * b[i]) - a[i + 1] * b[i + 1]) >> 15;
        c[i + 1] = ((unsigned)(a[i] * b[i + 1]) + a[i + 1] * b[i]) >> 15;
    }
}

// run: * * * 150
void gather(int *out, const int *table, const uint8_t *index, size_t n) {
    for (size_t i = 0; i < n; i++) out[i] = table[index[i]];
}

// run: * 30
void bubble_sort(int16_t *a, int n) {
    for (int i = 0; i < n - 1; i++)
        for (int j = 0; j < n - 1 - i; j++)
            if (a[j] > a[j + 1]) {
                int16_t t = a[j];
                a[j] = a[j + 1];
                a[j + 1] = t;
            }
}

// run: * 30
unsigned trace(const unsigned *a, int n) {
    unsigned s = 0;
    for (int i = 0; i < n; i++) s += a[i * n + i] - a[i * n + n - 1 - i];
    return s;
}

// run: * * 21 15
void laplace(unsigned *out, const unsigned *in, int w, int h) {
    for (int y = 1; y < h - 1; y++)
        for (int x = 1; x < w - 1; x++)
            out[y * w + x] = in[(y - 1) * w + x] + in[(y + 1) * w + x] + in[y * w + x - 1] + in[y * w + x + 1] - 4 * in[y * w + x];
}

// run: * * 100 3
void decimate(int16_t *out, const int16_t *in, int n, int factor) {
    for (int i = 0; i < n; i++) out[i] = in[i * factor];
}

// run: * 700
int sieve(uint8_t *marks, int n) {
    int count = 0;
    for (int i = 0; i < n; i++) marks[i] = i & 1;
    for (int i = 3; i < n; i += 2)
        if (marks[i]) {
            count++;
            for (int j = 2 * i; j < n; j += i) marks[j] = 0;
        }
    return count;
}

struct record { uint32_t key; uint8_t flags, level; uint16_t weight; uint32_t extra; };

// run: * 150
unsigned weigh(const struct record *r, unsigned n) {
    unsigned s = 0;
    for (unsigned i = 0; i < n; i++)
        if (r[i].flags & 1) s += r[i].weight * r[i].level;
    return s;
}

// run: $ $
int compare(const char *a, const char *b) {
    size_t i = 0;
    while (a[i] && a[i] == b[i]) i++;
    return a[i] - b[i];
}

// run: * * * 60
unsigned add_long(uint32_t *r, const uint32_t *a, const uint32_t *b, int n) {
    uint64_t carry = 0;
    for (int i = 0; i < n; i++) {
        carry += (uint64_t)a[i] + b[i];
        r[i] = carry;
        carry >>= 32;
    }
    return carry;
}

// run: * * 100
void pack(uint32_t *out, const uint8_t *in, int words) {
    for (int i = 0; i < words; i++)
        out[i] = (uint32_t)in[4 * i] << 24 | in[4 * i + 1] << 16 | in[4 * i + 2] << 8 | in[4 * i + 3];
}

// run: * * 150
void mirror(int *out, const int *in, int n) {
    for (int i = 0; i < n; i++) out[i] = in[n - 1 - i] >> 1;
}

// run: * * * 18
int common_length(uint16_t *t, const uint8_t *a, const uint8_t *b, int n) {
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++) {
            int up = t[(i - 1) * (n + 1) + j], left = t[i * (n + 1) + j - 1];
            t[i * (n + 1) + j] = (a[i - 1] ^ b[j - 1]) & 3 ? (up > left ? up : left) : t[(i - 1) * (n + 1) + j - 1] + 1;
        }
    return t[n * (n + 1) + n];
}

// run: * 150 11
void ramp(int *a, int n, int slope) {
    for (int i = 0; i < n; i++) a[i] = 100 + i * slope;
}

// run: * 150
unsigned crc(const uint8_t *data, size_t n) {
    unsigned c = ~0u;
    for (size_t i = 0; i < n; i++) {
        c ^= data[i];
        for (int k = 0; k < 8; k++) c = c >> 1 ^ (0xEDB88320 & -(c & 1));
    }
    return c;
}

// run: * * 50 8
void correlate(unsigned *r, const int16_t *x, int n, int lags) {
    for (int lag = 0; lag < lags; lag++) {
        unsigned s = 0;
        for (int i = lag; i < n; i++) s += x[i] * x[i - lag];
        r[lag] = s;
    }
}

// run: * * * * * 120
void blend(uint8_t *out, const uint8_t *a, const uint8_t *b, const uint16_t *alpha, const int *bias, int n) {
    for (int i = 0; i < n; i++) out[i] = (a[i] * alpha[i] + b[i] * (256 - alpha[i]) + (bias[i] >> 8)) >> 8;
}

// run: * * 20 12
void halve(uint8_t *out, const uint8_t *in, int w, int h) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) {
            const uint8_t *p = in + 2 * y * 2 * w + 2 * x;
            out[y * w + x] = (p[0] + p[1] + p[2 * w] + p[2 * w + 1]) >> 2;
        }
}

// run: * *
void schedule(uint32_t *w, const uint32_t *k) {
    for (int t = 16; t < 80; t++) {
        uint32_t x = w[t - 3] ^ w[t - 8] ^ w[t - 14] ^ w[t - 16];
        w[t] = (x << 1 | x >> 31) + k[t];
    }
}
