#include "gpu/kernel/bsdf.h"
#include "gpu/kernel/film.h"
#include "tests/unit/testing.h"

static const pt_bsdf_inputs materials[] = {
    {{1, 1, 1}, 0, 0.5f, 1, 1.5f, 0, false, true},
    {{1, 1, 1}, 1, 0.4f, 1, 1.5f, 0, false, true},
    {{1, 1, 1}, 0, 0.6f, 1, 1.5f, 1, false, true},
    {{1, 1, 1}, 0, 0.6f, 1, 1.5f, 1, false, false},
    {{1, 1, 1}, 0, 0.5f, 1, 1.5f, 1, true, true},
    {{1, 1, 1}, 0.3f, 0.7f, 0.5f, 1.3f, 0.5f, false, true},
};

/* Sampling and quadrature must agree on the energy and on the share of draws that succeed. */
TEST(drawn_directions_follow_the_density_and_gain_no_energy) {
    enum { SIDE = 500 };
    uint64_t seed = 1;
    for (size_t m = 0; m < sizeof materials / sizeof materials[0]; m++) {
        for (int step = 0; step < 3; step++) {
            float cosine = 0.95f - 0.35f * (float)step;
            pt_vec3 wo = pt_v3(sqrtf(1 - cosine * cosine), 0, cosine);
            pt_bsdf bsdf = pt_layered_bsdf(&materials[m], wo);
            double drawn = 0, drawn_energy = 0, density = 0, energy = 0;
            for (int i = 0; i < SIDE * SIDE; i++) {
                int row = i / SIDE;
                float u = ((float)row + test_random(&seed)) / SIDE,
                      v = ((float)(i % SIDE) + test_random(&seed)) / SIDE;
                float compression = bsdf.thin ? 1 : bsdf.eta * bsdf.eta;
                pt_bsdf_sample sample = pt_bsdf_draw(&bsdf, wo, pt_v3(u, v, test_random(&seed)));
                drawn += sample.pdf > 0;
                drawn_energy += sample.weight.x * (sample.wi.z < 0 ? compression : 1);
                pt_vec3 wi = pt_cylindrical(2 * sqrtf(u - u * u), v, 2 * u - 1);
                pt_bsdf_value value = pt_bsdf_eval(&bsdf, wo, wi);
                density += 4 * M_PI * value.pdf;
                energy += 4 * M_PI * value.value.x * (wi.z < 0 ? compression : 1);
            }
            assert_near(drawn / (SIDE * SIDE), density / (SIDE * SIDE), 0.01);
            assert_near(drawn_energy / (SIDE * SIDE), energy / (SIDE * SIDE), 0.01);
            assert_true(energy / (SIDE * SIDE) < 1.01);
        }
    }
}

static float film_mean_of(float value, uint32_t terms) {
    uint64_t low = 0, high = 0;
    pt_kernel_film film = {&low, &high};
    for (uint32_t i = 1; i <= terms; i++) {
        pt_film_add_channel(&film, 0, value);
        if (i % PT_FILM_TERMS == 0)
            pt_film_carry(&film, 0);
    }
    return pt_film_mean(&film, 0, terms);
}

TEST(the_film_holds_a_dim_scene_and_a_bare_sun) {
    const float values[] = {1e-9f, 0.3f, 15.999999f, 16, 1234.5f, 1.6e9f, 1e13f};
    for (size_t i = 0; i < sizeof values / sizeof values[0]; i++)
        assert_near(film_mean_of(values[i], 1 << 20), values[i], values[i] * 1e-7 + 0x1p-44);
}

TEST(the_film_drops_nan_and_saturates_without_wrapping) {
    assert_near(film_mean_of(NAN, 10), 0, 0);
    assert_near(film_mean_of(INFINITY, 10), 0x1p44, 0);
    assert_near(film_mean_of(INFINITY, 1 << 25), 0x1p41, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drawn_directions_follow_the_density_and_gain_no_energy),
        cmocka_unit_test(the_film_holds_a_dim_scene_and_a_bare_sun),
        cmocka_unit_test(the_film_drops_nan_and_saturates_without_wrapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
