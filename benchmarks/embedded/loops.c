/* The loops that loop-reduce's cost model was tuned on. Each `run:` gives the arguments; `*` is a buffer of
   random bytes and `$` a string. */
#include <stddef.h>
#include <stdint.h>

// run: * 200
int sum(const int *a, int n) {
    int s = 0;
    for (int i = 0; i < n; i++) s ^= a[i];
    return s;
}

// run: * * 200
int64_t dot16(const int16_t *a, const int16_t *b, int n) {
    int64_t s = 0;
    for (int i = 0; i < n; i++) s += a[i] * b[i];
    return s;
}

// run: * * * 200
void add3(unsigned *c, const unsigned *a, const unsigned *b, size_t n) {
    for (size_t i = 0; i < n; i++) c[i] = a[i] + b[i];
}

// run: * * 7 200
void axpy(unsigned *y, const unsigned *x, unsigned k, int n) {
    for (int i = 0; i < n; i++) y[i] += k * x[i];
}

// run: * * 200
void widen(int32_t *out, const uint8_t *in, int n) {
    for (int i = 0; i < n; i++) out[i] = in[i] * 257;
}

// run: * * 200
void smooth(int16_t *out, const int16_t *in, int n) {
    for (int i = 1; i < n - 1; i++) out[i] = (in[i - 1] + 2 * in[i] + in[i + 1]) >> 2;
}

// run: * 13 100
unsigned column(const unsigned *a, int stride, int n) {
    unsigned s = 0;
    for (int i = 0; i < n; i++) s += a[i * stride];
    return s;
}

// run: * * * 13
void matmul(unsigned *c, const unsigned *a, const unsigned *b, int n) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            unsigned s = 0;
            for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
            c[i * n + j] = s;
        }
}

// run: * * 17 21
void transpose(int *out, const int *in, int rows, int columns) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) out[j * rows + i] = in[i * columns + j];
}

// run: * * * 60 11
void fir(int16_t *y, const int16_t *x, const int16_t *h, int n, int taps) {
    for (int i = taps; i < n; i++) {
        unsigned s = 0;
        for (int k = 0; k < taps; k++) s += h[k] * x[i - k];
        y[i] = s >> 15;
    }
}

struct particle { unsigned x, y, dx, dy; uint16_t age, kind; };

// run: * 100
void advance(struct particle *p, int n) {
    for (int i = 0; i < n; i++) {
        p[i].x += p[i].dx;
        p[i].y += p[i].dy;
        p[i].age++;
    }
}

// run: * * 200
void grey(uint8_t *out, const uint8_t *rgb, int n) {
    for (int i = 0; i < n; i++) out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

// run: * 201
void reverse(int *a, int n) {
    for (int i = 0, j = n - 1; i < j; i++, j--) {
        int t = a[i];
        a[i] = a[j];
        a[j] = t;
    }
}

// run: * 200 12345
int find(const int *a, int n, int key) {
    for (int i = 0; i < n; i++)
        if (a[i] == key) return i;
    return -1;
}

// run: * 200
int argmax(const int16_t *a, int n) {
    int best = 0, top = a[0];
    for (int i = 1; i < n; i++)
        if (a[i] > top) top = a[i], best = i;
    return best;
}

// run: * * 200
void histogram(unsigned *counts, const uint8_t *data, unsigned n) {
    for (unsigned i = 0; i < n; i++) counts[data[i]]++;
}

// run: $
unsigned hash(const char *s) {
    unsigned h = 5381;
    for (int i = 0; s[i]; i++) h = h * 33 + s[i];
    return h;
}

// run: * 40
void insertion_sort(int *a, int n) {
    for (int i = 1; i < n; i++) {
        int key = a[i], j = i - 1;
        for (; j >= 0 && a[j] > key; j--) a[j + 1] = a[j];
        a[j + 1] = key;
    }
}

// run: * * 200
int keep_positive(int *out, const int *in, int n) {
    int count = 0;
    for (int i = 0; i < n; i++)
        if (in[i] > 0) out[count++] = in[i];
    return count;
}

// run: * * 23 14
void box(uint8_t *out, const uint8_t *in, int width, int height) {
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) {
            int s = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++) s += in[(y + dy) * width + x + dx];
            out[y * width + x] = s * 57 >> 9;
        }
}

// run: * * * 100
void interleave(int16_t *out, const int16_t *left, const int16_t *right, int n) {
    for (int i = 0; i < n; i++) {
        out[2 * i] = left[i];
        out[2 * i + 1] = right[i];
    }
}

// run: * 200 3
unsigned horner(const unsigned *c, int n, unsigned x) {
    unsigned r = 0;
    for (int i = n - 1; i >= 0; i--) r = r * x + c[i];
    return r;
}

static unsigned grid[24][20], totals[20];

// run: 5
unsigned table(unsigned seed) {
    for (int i = 0; i < 24; i++)
        for (int j = 0; j < 20; j++) grid[i][j] += i * seed + j * 3;
    for (int j = 0; j < 20; j++)
        for (int i = 0; i < 24; i++) totals[j] += grid[i][j];
    return totals[seed];
}

// run: * * 200
void copy_walking(uint8_t *to, const uint8_t *from, size_t n) {
    while (n--) *to++ = *from++ ^ 0x55;
}
