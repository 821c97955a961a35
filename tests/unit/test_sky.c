#include "base/parallel.h"
#include "daemon/scene/sky.h"
#include "tests/unit/testing.h"

enum { WIDTH = 128, HEIGHT = 64 };

static pt_vec4 texels[HEIGHT][WIDTH];

/* Straight up: air, ozone and, for a haze of 1, dust. */
static const double AIR_DEPTH = 13.558e-3 * 8, OZONE_DEPTH = 1.881e-3 * 15,
                    DUST_DEPTH = 0.024 / 0.9;

/* With the sun towards +X, over white ground. */
static pt_vec3 paint(float elevation_degrees, float haze) {
    float angle = elevation_degrees * PT_PI / 180;
    pt_sky_model sky = {{cosf(angle), sinf(angle), 0}, haze, {1, 1, 1}};
    return pt_paint_sky(&sky, &texels[0][0], WIDTH, HEIGHT);
}

TEST(a_white_floor_at_noon_has_a_radiance_of_1) {
    paint(90, 1);
    assert_near(texels[HEIGHT - 1][0].x, 1, 0.002);
    assert_near(texels[HEIGHT - 1][0].y, 1, 0.002);
    assert_near(texels[HEIGHT / 2][WIDTH - 1].z, 1, 0.002);
}

TEST(the_sun_dims_as_beer_and_lambert_say) {
    double clear = paint(90, 0).y;
    assert_near(paint(90, 10).y / clear, exp(-10 * DUST_DEPTH), 1e-4);
    /* So high up, the atmosphere is as good as flat. */
    assert_near(paint(45, 0).y / clear, exp(-(sqrt(2) - 1) * (AIR_DEPTH + OZONE_DEPTH)), 1e-3);
    /* At the horizon it is not, and Chapman's function gives the dust's depth. */
    double air_mass = sqrt(M_PI / 2 * 6360 / 1.2);
    assert_near(logf(paint(0, 0).y / paint(0, 1).y), air_mass * DUST_DEPTH, 0.005);
}

/* Light that is scattered once on its way straight down crosses the same air as the sun's. */
TEST(the_zenith_under_a_high_sun_has_its_closed_form) {
    double sun = paint(90, 0).y;
    assert_near(texels[0][0].y / (sun * AIR_DEPTH * 3 / (8 * M_PI)), 1, 0.005);
}

TEST(the_day_is_blue_and_the_setting_sun_is_red) {
    paint(45, 1);
    pt_vec4 away = texels[HEIGHT / 4][3 * WIDTH / 4];
    assert_true(away.z > 1.3f * away.y && away.y > 1.2f * away.x);
    pt_vec3 sun = paint(2, 1);
    assert_true(sun.x > 1.5f * sun.y && sun.y > 3 * sun.z);
}

TEST(the_glow_is_where_the_environment_expects_the_sun) {
    paint(45, 3);
    const pt_vec4 *row = texels[HEIGHT / 4];
    for (int x = 0; x < WIDTH; x++)
        assert_true(row[x].x <= 1.0001f * row[WIDTH / 4].x);
    assert_near(row[WIDTH / 4 - 10].x / row[WIDTH / 4 + 9].x, 1, 1e-4);
}

TEST(light_fades_steadily_into_twilight) {
    for (int haze = 0; haze <= 10; haze += 10) {
        float last = INFINITY;
        for (int elevation = 10; elevation >= -10; elevation -= 2) {
            assert_int_equal(pt_largest(paint((float)elevation, (float)haze)) > 0, elevation >= 0);
            const float *values = &texels[0][0].x;
            for (size_t i = 0; i < sizeof texels / sizeof *values; i++)
                assert_true(values[i] >= 0 && values[i] < 100);
            assert_true(texels[HEIGHT - 1][0].y > 0 && texels[HEIGHT - 1][0].y < last);
            last = texels[HEIGHT - 1][0].y;
        }
    }
}

TEST(the_sky_is_the_same_for_any_number_of_threads) {
    static pt_vec4 first[HEIGHT][WIDTH];
    pt_set_thread_count(1);
    paint(20, 2);
    memcpy(first, texels, sizeof first);
    pt_set_thread_count(5);
    paint(20, 2);
    assert_memory_equal(first, texels, sizeof first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_white_floor_at_noon_has_a_radiance_of_1),
        cmocka_unit_test(the_sun_dims_as_beer_and_lambert_say),
        cmocka_unit_test(the_zenith_under_a_high_sun_has_its_closed_form),
        cmocka_unit_test(the_day_is_blue_and_the_setting_sun_is_red),
        cmocka_unit_test(the_glow_is_where_the_environment_expects_the_sun),
        cmocka_unit_test(light_fades_steadily_into_twilight),
        cmocka_unit_test(the_sky_is_the_same_for_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
