/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>

/* cmocka's own comparison of floats lets NaN pass. */
#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double got = (actual), wanted = (expected);                                                \
        if (!(fabs(got - wanted) <= (tolerance)))                                                  \
            fail_msg("%s is %.9g, not %.9g", #actual, got, wanted);                                \
    } while (0)

#define TEST(name) static void name(void **state __attribute__((unused)))

/* In [0, 1), from a 64-bit linear congruential generator. */
static inline float test_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (float)(*seed >> 40) * 0x1p-24f;
}

/* Pearson's statistic for `samples` samples, in standard deviations above its mean, by Wilson and
 * Hilferty's approximation. The cells that expect few are pooled with the failed samples. That pool
 * holds all the error of the quadrature, so its variance counts as at least `least_variance`. */
static inline double chi_square_score(const double *counts, const double *expected, int cells,
                                      double samples, double least_variance) {
    double statistic = 0, freedom = 0, pooled = samples, pooled_expected = samples;
    for (int cell = 0; cell < cells; cell++) {
        if (expected[cell] < 10)
            continue;
        statistic += pow(counts[cell] - expected[cell], 2) / expected[cell];
        freedom++;
        pooled -= counts[cell];
        pooled_expected -= expected[cell];
    }
    assert_true(freedom > 4);
    statistic += pow(pooled - pooled_expected, 2) / fmax(pooled_expected, least_variance);
    double spread = 2 / (9 * freedom);
    return (cbrt(statistic / freedom) - 1 + spread) / sqrt(spread);
}
