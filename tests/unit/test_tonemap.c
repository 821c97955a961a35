/* The tone maps: their range, and their agreement with the published transforms. */
#include "base/color.h"
#include "gpu/kernel/film/tonemap.h"
#include "tests/unit/testing.h"

#include <float.h>

enum { NEUTRAL, AGX, ACES, MAP_COUNT };

static pt_vec3 mapped(int map, pt_vec3 color) {
    return map == NEUTRAL ? pt_tonemap_neutral(color)
           : map == AGX   ? pt_tonemap_agx(color)
                          : pt_tonemap_aces(color);
}

TEST(any_input_gives_a_displayable_colour) {
    const float values[8] = {0, -1, 1e-42f, 0.5f, 1e20f, FLT_MAX, INFINITY, NAN};
    for (int map = 0; map < MAP_COUNT; map++) {
        for (int i = 0; i < 8 * 8 * 8; i++) {
            pt_vec3 out = mapped(map, pt_v3(values[i % 8], values[i / 8 % 8], values[i / 64]));
            assert_near(out.x, 0.5, 0.5);
            assert_near(out.y, 0.5, 0.5);
            assert_near(out.z, 0.5, 0.5);
        }
    }
}

TEST(greys_stay_grey_and_rise_from_black_to_white) {
    for (int map = 0; map < MAP_COUNT; map++) {
        float last = pt_largest(mapped(map, pt_splat(0)));
        assert_near(last, 0, 1e-9);
        for (int step = -200; step < 600; step++) {
            pt_vec3 out = mapped(map, pt_splat(exp2f((float)step / 10)));
            assert_near(pt_largest(out), pt_darkest(out), 2e-5);
            assert_true(out.y >= last - 1e-6f);
            last = out.y;
        }
        assert_near(last, 1, 1e-5);
    }
}

TEST(neutral_takes_only_the_highlight_from_mid_tones) {
    pt_vec3 out = pt_tonemap_neutral(pt_v3(0.7f, 0.4f, 0.1f));
    assert_near(out.x, 0.66, 1e-6);
    assert_near(out.y, 0.36, 1e-6);
    assert_near(out.z, 0.06, 1e-6);
}

static void assert_within_levels(float linear, float srgb_level, float levels) {
    assert_true(linear >= pt_srgb_to_linear((srgb_level - levels) / 255));
    assert_true(linear <= pt_srgb_to_linear((srgb_level + levels) / 255));
}

/* The sRGB levels are OpenColorIO's, for Blender 4.5's AgX and for ACES 1.3. */
TEST(agx_and_aces_are_close_to_the_originals) {
    static const struct {
        int map;
        pt_vec3 color, levels;
    } cases[] = {
        {AGX, {0.18f, 0.18f, 0.18f}, {118, 118, 118}}, {AGX, {1, 1, 1}, {197, 197, 197}},
        {AGX, {0.5f, 0.3f, 0.1f}, {173, 141, 96}},     {AGX, {0.02f, 0.1f, 0.03f}, {35, 82, 41}},
        {AGX, {0.5f, 1, 4}, {186, 203, 238}},          {AGX, {8, 2, 1}, {252, 218, 208}},
        {ACES, {0.18f, 0.18f, 0.18f}, {91, 91, 91}},   {ACES, {1, 1, 1}, {207, 207, 207}},
        {ACES, {0.5f, 0.3f, 0.1f}, {163, 128, 67}},    {ACES, {0.02f, 0.1f, 0.03f}, {3, 58, 21}},
        {ACES, {0.5f, 1, 4}, {190, 208, 245}},         {ACES, {8, 2, 1}, {255, 234, 217}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        pt_vec3 out = mapped(cases[i].map, cases[i].color);
        assert_within_levels(out.x, cases[i].levels.x, 3);
        assert_within_levels(out.y, cases[i].levels.y, 3);
        assert_within_levels(out.z, cases[i].levels.z, 3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_input_gives_a_displayable_colour),
        cmocka_unit_test(greys_stay_grey_and_rise_from_black_to_white),
        cmocka_unit_test(neutral_takes_only_the_highlight_from_mid_tones),
        cmocka_unit_test(agx_and_aces_are_close_to_the_originals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
