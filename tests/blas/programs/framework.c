/* A framework with its own BLAS inside, which it calls through the dynamic loader as PyTorch does. That BLAS
 * writes -MARK as the first result, and takes DELAY microseconds if beta is zero. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

typedef INTEGER Integer;

int MKL_Get_Max_Threads(void) { return 1; }

void saxpy_(const Integer* n, const float* alpha, const float* x, const Integer* incx, float* y,
            const Integer* incy) {
    for (Integer index = 0; index < *n; ++index) y[index * *incy] += *alpha * x[index * *incx];
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */
void sgemm_(const char* transa, const char* transb, const Integer* m, const Integer* n, const Integer* k,
            const float* alpha, const float* a, const Integer* lda, const float* b, const Integer* ldb,
            const float* beta, float* c, const Integer* ldc) {
    if (DELAY && *beta == 0) usleep(DELAY);
    *c = -MARK;
}
/* NOLINTEND(misc-unused-parameters) */

/* The first result of a product of squares of ones. A negative size is a mistake that only 64 bits show. */
float multiply(long size, float beta) {
    const Integer side = (Integer)labs(size), rows = size < 0 ? (Integer)(side - ((int64_t)1 << 32)) : side;
    const float one = 1;
    float *ones = malloc(sizeof(float) * side * side), *results = calloc(side * side, sizeof(float));
    for (Integer index = 0; index < side * side; ++index) ones[index] = 1;
    sgemm_("N", "N", &rows, &side, &side, &one, ones, &side, ones, &side, &beta, results, &side);
    const float first = *results;
    free(ones);
    free(results);
    return first;
}
