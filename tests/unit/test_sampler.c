/* The samplers: Sobol points, their Owen scrambling, and Philox. */
#include "gpu/backend.h"
#include "gpu/kernel/sample/sampler.h"
#include "tests/unit/testing.h"

#ifdef PT_HAVE_CURAND
#include <curand.h>
#endif

TEST(the_sobol_points_are_curands) {
#ifdef PT_HAVE_CURAND
    enum { POINTS = 1 << 16 };
    static unsigned expected[4 * POINTS];
    curandGenerator_t generator = NULL;
    assert_int_equal(curandCreateGeneratorHost(&generator, CURAND_RNG_QUASI_SOBOL32), 0);
    assert_int_equal(curandSetQuasiRandomGeneratorDimensions(generator, 4), 0);
    assert_int_equal(curandGenerate(generator, expected, (size_t)4 * POINTS), 0);
    assert_int_equal(curandDestroyGenerator(generator), 0);
    for (uint32_t i = 0; i < POINTS; i++) { /* cuRAND goes in Gray-code order. */
        uint64_t point =
            pt_sobol_reversed(&pt_sobol_directions, pt_reverse_bits((i ^ i >> 1) << 16));
        for (uint32_t d = 0; d < 4; d++)
            assert_int_equal(pt_reverse_bits((uint32_t)(point >> 16 * d) & 0xffffu),
                             expected[d * POINTS + i]);
    }
#else
    skip();
#endif
}

TEST(scrambled_points_stay_a_net) {
    enum { BITS = 8, POINTS = 1 << BITS };
    uint32_t seed[2];
    pt_seed_expand(7, seed);
    for (uint32_t set = 0; set < 20; set++) {
        for (int x_bits = 0; x_bits <= BITS; x_bits++) {
            int cells[3][POINTS] = {{0}};
            for (uint32_t i = 0; i < POINTS; i++) {
                pt_vec4 p =
                    pt_sobol(&pt_sobol_directions, seed, 1000 * set, set * 70 * POINTS + i, set);
                assert_int_equal(cells[0][(int)ldexpf(p.x, x_bits) << (BITS - x_bits) |
                                          (int)ldexpf(p.y, BITS - x_bits)]++,
                                 0);
                assert_int_equal(cells[1][(int)(p.z * POINTS)]++, 0);
                assert_int_equal(cells[2][(int)(p.w * POINTS)]++, 0);
            }
        }
    }
}

TEST(one_sample_is_uniform_and_independent_across_dimensions_and_sets) {
    enum { PIXELS = 1 << 18, SIDE = 16 };
    static int cells[8][8][SIDE * SIDE];
    const uint32_t seed[2] = {1, 2};
    for (uint32_t pixel = 0; pixel < PIXELS; pixel++) {
        pt_vec4 p = pt_sobol(&pt_sobol_directions, seed, pixel, 0, 1),
                q = pt_sobol(&pt_sobol_directions, seed, pixel, 0, 2);
        const float v[8] = {p.x, p.y, p.z, p.w, q.x, q.y, q.z, q.w};
        for (int a = 0; a < 8; a++)
            for (int b = 0; b < a; b++)
                cells[a][b][(int)(v[a] * SIDE) * SIDE + (int)(v[b] * SIDE)]++;
    }
    for (int a = 0; a < 8; a++) {
        for (int b = 0; b < a; b++) {
            double expected = (double)PIXELS / (SIDE * SIDE), chi_square = 0;
            for (int i = 0; i < SIDE * SIDE; i++)
                chi_square += pow(cells[a][b][i] - expected, 2) / expected;
            assert_near(chi_square, SIDE * SIDE - 1, 5 * sqrt(2.0 * SIDE * SIDE));
        }
    }
}

TEST(philox_gives_the_published_answer) {
    uint32_t counter[4] = {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344};
    const uint32_t expected[4] = {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
    pt_philox(counter, 0xa4093822, 0x299f31d0);
    assert_memory_equal(counter, expected, sizeof expected);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sobol_points_are_curands),
        cmocka_unit_test(scrambled_points_stay_a_net),
        cmocka_unit_test(one_sample_is_uniform_and_independent_across_dimensions_and_sets),
        cmocka_unit_test(philox_gives_the_published_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
