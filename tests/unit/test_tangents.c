#include "daemon/scene/tangents.h"
#include "tests/unit/testing.h"

#include <string.h>

/* Two squares side by side in z = 0, which share the vertices at x = 1. */
static const float POSITIONS[] = {0, 0, 0, 1, 0, 0, 2, 0, 0, 0, 1, 0, 1, 1, 0, 2, 1, 0};
static const float NORMALS[] = {0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1};
static const uint32_t INDICES[] = {0, 1, 4, 0, 4, 3, 1, 2, 5, 1, 5, 4};
static const float UPRIGHT[] = {0, 1, 1, 1, 2, 1, 0, 0, 1, 0, 2, 0};
static const float MIRRORED[] = {0, 1, 1, 1, 0, 1, 0, 0, 1, 0, 0, 0};

static pt_submesh squares(const float *normals) {
    return (pt_submesh){.positions = POSITIONS,
                        .normals = normals,
                        .indices = INDICES,
                        .vertex_count = 6,
                        .triangle_count = 4};
}

static void make(pt_submesh part, const float *uvs, float tangents[][4]) {
    pt_error err;
    assert_true(pt_make_tangents(&part, uvs, (float *)tangents, &err));
}

static void expect(const float tangent[4], double x, double y, double z, double sign) {
    assert_near(tangent[0], x, 1e-6);
    assert_near(tangent[1], y, 1e-6);
    assert_near(tangent[2], z, 1e-6);
    assert_near(tangent[3], sign, 0);
}

TEST(an_upright_picture_has_its_tangent_to_the_right) {
    float tangents[12][4];
    for (int flat = 0; flat < 2; flat++) {
        make(squares(flat ? NULL : NORMALS), UPRIGHT, tangents);
        for (int i = 0; i < 12; i++)
            expect(tangents[i], 1, 0, 0, 1);
    }
}

TEST(mirrored_halves_do_not_mix_at_their_seam) {
    float tangents[12][4];
    make(squares(NORMALS), MIRRORED, tangents);
    for (int i = 0; i < 12; i++)
        expect(tangents[i], i < 6 ? 1 : -1, 0, 0, i < 6 ? 1 : -1);
}

TEST(tangents_lie_in_the_plane_of_the_normal) {
    float normals[18], tangents[12][4];
    for (size_t i = 0; i < 6; i++)
        memcpy(&normals[3 * i], (const float[]){3, 0, 4}, 3 * sizeof(float));
    make(squares(normals), UPRIGHT, tangents);
    expect(tangents[0], 0.8, 0, -0.6, 1);
}

TEST(normals_against_the_winding_still_find_the_way_up) {
    float normals[18], tangents[12][4];
    for (int i = 0; i < 18; i++)
        normals[i] = -NORMALS[i];
    make(squares(normals), UPRIGHT, tangents);
    expect(tangents[0], 1, 0, 0, -1);
}

/* At the origin, u grows along +X on a face of 90 degrees, and along +Y on one of 45. */
TEST(equal_vertices_are_welded_and_weighted_by_angle) {
    const float positions[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, -0.0f, 0, 0, 0, 5, 0, -5, 5, 0};
    const float uvs[] = {0, 0, 1, 0, 0, -1, 0, 0, 1, 0, 1, -1};
    const pt_submesh part = {.positions = positions,
                             .normals = NORMALS,
                             .indices = (const uint32_t[]){0, 1, 2, 3, 4, 5},
                             .vertex_count = 6,
                             .triangle_count = 2};
    float tangents[6][4];
    make(part, uvs, tangents);
    expect(tangents[0], 2 / sqrt(5), 1 / sqrt(5), 0, 1);
    expect(tangents[3], 2 / sqrt(5), 1 / sqrt(5), 0, 1);
    expect(tangents[4], 0, 1, 0, 1);
}

TEST(a_face_with_no_area_in_the_picture_follows_its_neighbour) {
    float tangents[12][4];
    make(squares(NORMALS), (const float[]){0, 1, -1, 1, -1, 1, 0, 0, -1, 0, -1, 0}, tangents);
    expect(tangents[6], -1, 0, 0, -1);
}

TEST(any_numbers_give_unit_tangents) {
    const float odd[] = {0, 0, 1, 1, -1, 0.3f, NAN, INFINITY, 3e38f, 1e-44f};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        float numbers[48], tangents[12][4];
        for (int i = 0; i < 48; i++)
            numbers[i] = odd[(int)(test_random(&seed) * (round % 2 ? 10.0f : 6.0f))];
        pt_submesh part = squares(round % 3 ? numbers + 18 : NULL);
        part.positions = numbers;
        make(part, numbers + 36, tangents);
        for (int i = 0; i < 12; i++) {
            assert_near(hypotf(hypotf(tangents[i][0], tangents[i][1]), tangents[i][2]), 1, 1e-5);
            assert_near(fabsf(tangents[i][3]), 1, 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_upright_picture_has_its_tangent_to_the_right),
        cmocka_unit_test(mirrored_halves_do_not_mix_at_their_seam),
        cmocka_unit_test(tangents_lie_in_the_plane_of_the_normal),
        cmocka_unit_test(normals_against_the_winding_still_find_the_way_up),
        cmocka_unit_test(equal_vertices_are_welded_and_weighted_by_angle),
        cmocka_unit_test(a_face_with_no_area_in_the_picture_follows_its_neighbour),
        cmocka_unit_test(any_numbers_give_unit_tangents)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
