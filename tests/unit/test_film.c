/* The range and precision of the film's integer sums. */
#include "gpu/kernel/film/film.h"
#include "tests/unit/testing.h"

static float film_mean_of(float value, uint32_t terms) {
    uint64_t low = 0, high = 0;
    pt_kernel_film film = {.low = &low, .high = &high, .slots = 1, .layers = 1 << PT_LAYER_COLOR};
    for (uint32_t i = 1; i <= terms; i++) {
        pt_film_add_channel(&film, 0, value);
        if (i % PT_FILM_TERMS == 0)
            pt_film_carry(&film, 0);
    }
    return (float)(pt_film_sum(&film, 0) / terms);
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
        cmocka_unit_test(the_film_holds_a_dim_scene_and_a_bare_sun),
        cmocka_unit_test(the_film_drops_nan_and_saturates_without_wrapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
