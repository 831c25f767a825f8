/* Everyday C: flat arrays, int indices, no restrict. */
#include <math.h>

void gemm(int m, int n, int p, double alpha, double *C, const double *A, const double *B) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < p; k++)
                C[i * n + j] += alpha * A[i * p + k] * B[k * n + j];
}

void bicg(int n, int m, const double *A, const double *p, const double *r, double *s, double *q) {
    for (int i = 0; i < n; i++) {
        q[i] = 0;
        for (int j = 0; j < m; j++) {
            s[j] += r[i] * A[i * m + j];
            q[i] += A[i * m + j] * p[j];
        }
    }
}

void matvec(int n, int m, float A[n][m], const float *x, float *y) {
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < m; j++)
            sum += A[i][j] * x[j];
        y[i] = sum;
    }
}

void fir(int n, int taps, const float *x, const float *w, float *y) {
    for (int i = 0; i + taps <= n; i++) {
        y[i] = 0;
        for (int k = 0; k < taps; k++)
            y[i] += w[k] * x[i + k];
    }
}

void conv2d(int n, int k, const float *image, const float *w, float *out) {
    for (int i = 0; i <= n - k; i++)
        for (int j = 0; j <= n - k; j++) {
            float sum = 0;
            for (int a = 0; a < k; a++)
                for (int b = 0; b < k; b++)
                    sum += w[a * k + b] * image[(i + a) * n + j + b];
            out[i * n + j] = sum;
        }
}

void distances(int n, int d, const double *X, double *D) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < d; k++) {
                double t = X[i * d + k] - X[j * d + k];
                sum += t * t;
            }
            D[i * n + j] = sum;
        }
}

void column_moments(int n, int m, const double *X, double *mean, double *deviation) {
    for (int j = 0; j < m; j++) {
        mean[j] = deviation[j] = 0;
        for (int i = 0; i < n; i++)
            mean[j] += X[i * m + j];
        mean[j] /= n;
        for (int i = 0; i < n; i++)
            deviation[j] += fabs(X[i * m + j] - mean[j]);
    }
}

void jacobi2d(int steps, int n, double A[n][n], double B[n][n]) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                B[i][j] = 0.2 * (A[i][j] + A[i][j - 1] + A[i][j + 1] + A[i + 1][j] + A[i - 1][j]);
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                A[i][j] = 0.2 * (B[i][j] + B[i][j - 1] + B[i][j + 1] + B[i + 1][j] + B[i - 1][j]);
    }
}

void shortest_paths(int n, int *D) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                int through = D[i * n + k] + D[k * n + j];
                D[i * n + j] = through < D[i * n + j] ? through : D[i * n + j];
            }
}

void trisolv(int n, const double *L, const double *b, double *x) {
    for (int i = 0; i < n; i++) {
        x[i] = b[i];
        for (int j = 0; j < i; j++)
            x[i] -= L[i * n + j] * x[j];
        x[i] /= L[i * n + i];
    }
}
