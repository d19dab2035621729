/* The yardstick for the kernel: its value and both gradients in one pass, with K known when compiling. */
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

void one_pass(int documents, int vocabulary, const int *starts, const int *words, const float *counts,
              const float *weights, const float *topics, float *values, float *d_weights, float *d_topics) {
  size_t size = (size_t)vocabulary * K;
  memset(d_topics, 0, size * sizeof(float));
#pragma omp parallel
  {
    static __thread float *own;
    if (!own) own = aligned_alloc(64, (size * sizeof(float) + 63) / 64 * 64);
    memset(own, 0, size * sizeof(float));
#pragma omp for schedule(static)
    for (int d = 0; d < documents; d++) {
      float mixture[K], slope[K] = {0}, total = 0;
      memcpy(mixture, weights + (size_t)d * K, sizeof mixture);
      for (int start = starts[d]; start < starts[d + 1]; start += 64) {
        int length = starts[d + 1] - start < 64 ? starts[d + 1] - start : 64;
        float p[64];
        for (int n = 0; n < length; n++) {
          const float *row = topics + (size_t)words[start + n] * K;
          float sum = 0;
#pragma omp simd reduction(+ : sum)
          for (int k = 0; k < K; k++) sum += mixture[k] * row[k];
          p[n] = sum;
        }
#pragma omp simd reduction(+ : total)
        for (int n = 0; n < length; n++) {
          total += counts[start + n] * logf(p[n]);
          p[n] = counts[start + n] / p[n];
        }
        for (int n = 0; n < length; n++) {
          size_t row = (size_t)words[start + n] * K;
          float ratio = p[n];
#pragma omp simd
          for (int k = 0; k < K; k++) {
            slope[k] += ratio * topics[row + k];
            own[row + k] += ratio * mixture[k];
          }
        }
      }
      values[d] = total;
      memcpy(d_weights + (size_t)d * K, slope, sizeof slope);
    }
#pragma omp critical
    for (size_t n = 0; n < size; n++) d_topics[n] += own[n];
  }
}
