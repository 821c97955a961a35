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
