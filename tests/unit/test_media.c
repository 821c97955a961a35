/* Clipping a ray to a volume's box. */
#include "base/memory.h"
#include "gpu/kernel/volume/volume.h"
#include "tests/unit/testing.h"

static float length_through_unit_cube(pt_vec3 origin, pt_vec3 direction) {
    pt_volume medium = {.to_unit = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}}};
    return pt_volume_clip_ray(&medium, origin, direction, PT_FAR).length;
}

TEST(a_clipped_ray_has_the_length_that_geometry_gives) {
    assert_near(length_through_unit_cube(pt_v3(0.5f, 0.5f, 3), pt_v3(0, 0, -1)), 1, 1e-6);
    assert_near(length_through_unit_cube(pt_splat(0.5f), pt_v3(1, 0, 0)), 0.5, 1e-6);
    assert_near(length_through_unit_cube(pt_splat(-1), pt_normalize(pt_splat(1))), sqrt(3), 1e-5);
}

TEST(a_broken_ray_misses_the_volume) {
    const pt_vec3 inside = pt_splat(0.5f), ahead = {0, 0, 1};
    const pt_vec3 broken[] = {{NAN, NAN, NAN}, {NAN, 0, 1}, {0, 1, NAN}, {0, INFINITY, 0}};
    assert_false(length_through_unit_cube(inside, pt_splat(0)) > 0);
    for (size_t i = 0; i < PT_COUNT(broken); i++) {
        assert_false(length_through_unit_cube(inside, broken[i]) > 0);
        assert_false(length_through_unit_cube(broken[i], ahead) > 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clipped_ray_has_the_length_that_geometry_gives),
        cmocka_unit_test(a_broken_ray_misses_the_volume),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
