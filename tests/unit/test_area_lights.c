/* The samplers of area lights, against their pdfs. */
#include "testing.h"

#include "base/memory.h"
#include "gpu/kernel/light/emission.h"

enum { SIDE = 12, CELLS = SIDE * SIDE, SAMPLES = 60000, QUADRATURE = 24 };

static const pt_basis FRAME = {{0.6f, 0, -0.8f}, {0, 1, 0}, {0.8f, 0, 0.6f}};

static pt_light area_light(bool is_round, float half_x, float half_y, float cot_half_spread) {
    return (pt_light){.a = {1, 2, 3},
                      .flags = is_round ? PT_LIGHT_DISC : PT_LIGHT_RECTANGLE,
                      .b = pt_scale(FRAME.x, half_x),
                      .cot_half_spread = cot_half_spread,
                      .c = pt_scale(FRAME.y, half_y),
                      .radiance = pt_splat(1),
                      .probability = 1};
}

static int cell_at(float u, float v) {
    return PT_CLAMP((int)(u * SIDE), 0, SIDE - 1) * SIDE + PT_CLAMP((int)(v * SIDE), 0, SIDE - 1);
}

/* The cells have equal areas on the light. */
static int cell_of(const pt_light *light, pt_vec3 position) {
    pt_area_shape shape = pt_area_shape_of(light);
    pt_vec3 local = pt_to_local(&FRAME, pt_sub(position, light->a));
    float x = local.x / shape.half_x, y = local.y / shape.half_y;
    return shape.is_round ? cell_at(x * x + y * y, (atan2f(y, x) / PT_PI + 1) / 2)
                          : cell_at((x + 1) / 2, (y + 1) / 2);
}

static double score_of(const double *counts, const double *expected) {
    return chi_square_score(counts, expected, CELLS, SAMPLES, 2000);
}

static void integrate_pdf(const pt_light *light, pt_vec3 from, double *expected) {
    enum { POINTS = SIDE * QUADRATURE };
    pt_area_shape shape = pt_area_shape_of(light);
    double area = pt_area_of(shape.half_x, shape.half_y, shape.is_round) / (POINTS * POINTS);
    for (int i = 0; i < POINTS; i++) {
        for (int j = 0; j < POINTS; j++) {
            pt_vec3 local =
                pt_area_uniform_point(shape.half_x, shape.half_y, shape.is_round,
                                      ((float)i + 0.5f) / POINTS, ((float)j + 0.5f) / POINTS);
            pt_vec3 position = pt_add(light->a, pt_from_local(&FRAME, local));
            pt_vec3 way = pt_to_local(&FRAME, pt_sub(from, position));
            if (pt_area_falloff(light, way) > 0)
                expected[cell_of(light, position)] += pt_light_pdf_area(light, from, position) *
                                                      way.z / pow(pt_length(way), 3) * area *
                                                      SAMPLES;
        }
    }
}

static void assert_samples_follow_pdf(pt_light light, pt_vec3 local) {
    pt_vec3 from = pt_add(light.a, pt_from_local(&FRAME, local));
    double counts[CELLS] = {0}, expected[CELLS] = {0};
    uint64_t seed = 1;
    for (int i = 0; i < SAMPLES; i++) {
        pt_light lit = light;
        float u = test_random(&seed);
        pt_light_point point = pt_light_sample_area(&lit, from, u, test_random(&seed));
        if (!(point.pdf > 0 && lit.radiance.x > 0))
            continue;
        counts[cell_of(&light, point.position)]++;
        if (i % 16 == 0)
            assert_near(pt_light_pdf_area(&light, from, point.position) / point.pdf, 1, 5e-3);
    }
    integrate_pdf(&light, from, expected);
    double score = score_of(counts, expected);
    if (!(score < 4))
        fail_msg("kind %u with cotangent %g from (%g, %g, %g): chi-square is %g deviations off",
                 light.flags, light.cot_half_spread, local.x, local.y, local.z, score);
}

TEST(sampled_points_follow_the_pdf) {
    const pt_vec3 points[] = {{0, 0, 1},     {0.3f, -0.2f, 0.25f}, {1.5f, 1, 0.5f},
                              {2, 0, 0.05f}, {0.9f, 0.1f, 0.15f},  {5, 9, 20}};
    for (int is_round = 0; is_round < 2; is_round++) {
        for (size_t i = 0; i < PT_COUNT(points); i++) {
            assert_samples_follow_pdf(area_light(is_round, 1, 1, 0), points[i]);
            assert_samples_follow_pdf(area_light(is_round, 1.2f, 0.2f, 0), points[i]);
        }
        /* The beam's circle lies inside the light, across its edge, and around it. */
        assert_samples_follow_pdf(area_light(is_round, 1, 0.8f, 2), pt_v3(0.1f, 0.1f, 1));
        assert_samples_follow_pdf(area_light(is_round, 1, 0.8f, 1), pt_v3(1.2f, 0.3f, 1));
        assert_samples_follow_pdf(area_light(is_round, 1, 0.8f, 0.2f), pt_v3(0.5f, 0, 1));
    }
}

TEST(a_near_disc_is_sampled_almost_evenly_by_solid_angle) {
    pt_light disc = area_light(true, 1, 1, 0);
    const pt_vec3 points[] = {{0, 0, 0.1f}, {0.8f, 0, 0.05f}, {1.5f, 1, 0.3f}, {0, 1, 1}};
    uint64_t seed = 1;
    for (size_t i = 0; i < PT_COUNT(points); i++) {
        pt_vec3 from = pt_add(disc.a, pt_from_local(&FRAME, points[i]));
        double sum = 0, squares = 0, count = 2000;
        for (int k = 0; k < count; k++) {
            pt_light lit = disc;
            float u = test_random(&seed);
            double weight = 1 / pt_light_sample_area(&lit, from, u, test_random(&seed)).pdf;
            sum += weight;
            squares += weight * weight;
        }
        assert_near(squares * count / (sum * sum), 1, 0.02);
        if (i == 0)
            assert_near(sum / count, 2 * M_PI * (1 - 0.1 / sqrt(1.01)), 1e-3);
    }
}

/* By the squared sine, over that of the spread, and by azimuth, the directions are uniform. */
TEST(emitted_rays_follow_their_density) {
    for (int is_round = 0; is_round < 2; is_round++) {
        pt_light light = area_light(is_round, 1, 0.4f, is_round ? 1.5f : 0);
        pt_job job = {.scene = {.lights = &light, .light_count = 1},
                      .light_tracing = {.path_count = 1, .targets = {{.probability = 1}}}};
        double origins[CELLS] = {0}, directions[CELLS] = {0}, expected[CELLS];
        float sin_sq = 1 / (1 + pt_square(light.cot_half_spread));
        double density = 1 / (pt_area_of(1, 0.4f, is_round) * M_PI * sin_sq);
        uint64_t seed = 1;
        for (int i = 0; i < SAMPLES; i++) {
            float random[4];
            for (int k = 0; k < 4; k++)
                random[k] = 0.99999f * test_random(&seed);
            pt_sampled_emission ray =
                pt_emission_sample_local(&job, pt_v4(random[0], random[1], 0, 0),
                                         pt_v4(random[2], random[3], 0, 0), 0, PT_FEATURE_ALL);
            pt_vec3 way = pt_to_local(&FRAME, ray.direction);
            assert_near(ray.density / density, 1, 1e-3);
            origins[cell_of(&light, ray.origin)]++;
            directions[cell_at((1 - way.z * way.z) / sin_sq,
                               (atan2f(way.y, way.x) / PT_PI + 1) / 2)]++;
        }
        for (int cell = 0; cell < CELLS; cell++)
            expected[cell] = (double)SAMPLES / CELLS;
        assert_true(score_of(origins, expected) < 4);
        assert_true(score_of(directions, expected) < 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sampled_points_follow_the_pdf),
        cmocka_unit_test(a_near_disc_is_sampled_almost_evenly_by_solid_angle),
        cmocka_unit_test(emitted_rays_follow_their_density),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
