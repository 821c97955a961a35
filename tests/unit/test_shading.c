/* The BSDF's lobes: their samples against their pdfs, and their energy. */
#include "base/memory.h"
#include "gpu/kernel/closure/layers.h"
#include "tests/unit/devices.h"

#include <stdio.h>

static const pt_shading_tables *tables;

static pt_bsdf_inputs white(float metallic, float transmission, float eta) {
    return (pt_bsdf_inputs){.color = {1, 1, 1},
                            .metallic = metallic,
                            .roughness = 0.5f,
                            .specular = 1,
                            .transmission = transmission,
                            .ior = eta > 0 ? fmaxf(eta, 1 / eta) : 1.5f,
                            .eta = eta,
                            .is_rich = true,
                            .rich = {.specular_color = {1, 1, 1},
                                     .translucency_color = {1, 1, 1},
                                     .thin_film_ior = 1.3f,
                                     .thin_film_max_nm = 400},
                            .coat_normal = {0, 0, 1}};
}

typedef struct {
    const char *name;
    bool keeps_all; /* The material absorbs nothing, so its albedo must be 1. */
    pt_bsdf_inputs in;
} material;

static size_t list_materials(material *m) {
    material *first = m;
    *m++ = (material){"plastic", true, white(0, 0, 0)};
    *m++ = (material){"metal", true, white(1, 0, 0)};
    *m++ = (material){"into glass", true, white(0, 1, 1.5f)};
    *m++ = (material){"out of glass", true, white(0, 1, 1 / 1.5f)};
    *m++ = (material){"into diamond", true, white(0, 1, 2.42f)};
    *m++ = (material){"glass to water", true, white(0, 1, 1.33f / 1.5f)};
    *m++ = (material){"thin glass", true, white(0, 1, 0)};
    *m = (material){"mixed", true, white(0.3f, 0.5f, 1.3f)};
    m++->in.specular = 0.5f;
    *m = (material){"brushed metal", true, white(1, 0, 0)};
    m++->in.rich.anisotropy = 0.8f;
    *m = (material){"brushed plastic", true, white(0, 0, 0)};
    m++->in.rich.anisotropy = 0.5f;
    *m = (material){"clearcoat", true, white(0, 0, 0)};
    m->in.rich.coat = 1;
    m->in.rich.coat_roughness = 0.4f;
    m++->in.coat_normal = pt_normalize(pt_v3(0.1f, 0.15f, 1));
    *m = (material){"sheen", true, white(0, 0, 0)};
    m->in.rich.sheen = pt_splat(1);
    m++->in.rich.sheen_roughness = 0.4f;
    *m = (material){"paper", true, white(0, 0, 0)};
    m++->in.rich.translucency = 0.4f;
    *m = (material){"film on plastic", false, white(0, 0, 0)};
    m++->in.rich.thin_film = 1;
    *m = (material){"film on glass", false, white(0, 1, 1.5f)};
    m++->in.rich.thin_film = 0.7f;
    *m = (material){"tinted specular", false, white(0, 0, 0)};
    m++->in.rich.specular_color = pt_v3(30, 2, 0.5f);
    *m = (material){"single scattering", false, white(1, 0, 0)};
    m++->in.single_scattering = true;
    return (size_t)(m - first);
}

static pt_vec3 viewer(float cosine, float turn) {
    return pt_cylindrical(sqrtf(1 - cosine * cosine), turn, cosine);
}

enum { RINGS = 16, SECTORS = 24, CELLS = RINGS * SECTORS, SAMPLES = 200000 };

/* A coat with a normal of its own reflects below the horizon too, so a cell counts both sides. */
static double expected_in(const pt_bsdf *bsdf, pt_vec3 wo, int cell) {
    enum { SIDE = 64 };
    int ring = cell / SECTORS, sector = cell % SECTORS;
    double sum = 0;
    for (int i = 0; i < SIDE; i++) {
        float polar = ((float)ring + ((float)i + 0.5f) / SIDE) * PT_PI / RINGS;
        for (int j = 0; j < SIDE; j++) {
            pt_vec3 wi = pt_cylindrical(
                sinf(polar), ((float)sector + ((float)j + 0.5f) / SIDE) / SECTORS, cosf(polar));
            sum += sinf(polar) *
                   (pt_bsdf_eval(bsdf, wo, wi, false).pdf +
                    (bsdf->phase || bsdf->is_hair ? 0 : pt_bsdf_eval(bsdf, wo, wi, true).pdf));
        }
    }
    return sum * 2 * M_PI * M_PI / (CELLS * SIDE * SIDE) * SAMPLES;
}

static void assert_chi_square(const char *name, const pt_bsdf *bsdf, pt_vec3 wo) {
    double counts[CELLS] = {0}, expected[CELLS];
    uint64_t seed = 1;
    for (int i = 0; i < SAMPLES; i++) {
        pt_sampled_bsdf s = pt_bsdf_sample(
            bsdf, wo, pt_v3(test_random(&seed), test_random(&seed), test_random(&seed)));
        int ring = (int)(acosf(pt_clamp(s.wi.z, -1, 1)) / PT_PI * RINGS),
            sector = (int)((atan2f(s.wi.y, s.wi.x) / PT_PI + 1) / 2 * SECTORS);
        counts[PT_MIN(ring, RINGS - 1) * SECTORS + PT_MIN(sector, SECTORS - 1)] += s.pdf > 0;
    }
    for (int cell = 0; cell < CELLS; cell++)
        expected[cell] = expected_in(bsdf, wo, cell);
    double score = chi_square_score(counts, expected, CELLS, SAMPLES, 200);
    if (!(score < 4))
        fail_msg("%s at cosine %g: chi-square is %g standard deviations high", name, wo.z, score);
}

TEST(sampled_directions_follow_the_pdf) {
    material materials[32];
    for (size_t m = 0, count = list_materials(materials); m < count; m++) {
        materials[m].in.roughness = materials[m].in.transmission > 0 ? 0.75f : 0.5f;
        for (int step = 0; step < 3; step++) {
            pt_vec3 wo = viewer(0.95f - 0.35f * (float)step, 0.1f + 0.3f * (float)step);
            pt_bsdf bsdf = pt_bsdf_layered(tables, &materials[m].in, wo);
            assert_chi_square(materials[m].name, &bsdf, wo);
        }
    }
    pt_bsdf bsdf = pt_bsdf_lambert(pt_splat(1));
    assert_chi_square("Lambert", &bsdf, viewer(0.5f, 0));
    bsdf.phase = true;
    for (int step = -1; step < 3; step++) {
        bsdf.alpha.x = 0.4f * (float)step;
        assert_chi_square("Henyey-Greenstein", &bsdf, viewer(1, 0));
    }
}

TEST(sampled_directions_follow_the_pdf_of_hair) {
    for (int step = 0; step < 6; step++) {
        float sine = -0.9f + 0.35f * (float)step, roughness = step % 2 ? 0.3f : 0.8f;
        pt_vec3 wo = pt_v3(sine, 0, sqrtf(1 - sine * sine));
        pt_bsdf bsdf = {.is_hair = true,
                        .hair = pt_hair_bsdf_make(wo, 0.98f - 0.37f * (float)step,
                                                  pt_v3(1, 0.4f, 0.05f), 1.55f, roughness,
                                                  step < 3 ? 0.25f : 0.9f, 0.02f * (float)step)};
        assert_chi_square("hair", &bsdf, wo);
    }
}

/* The albedo counts energy, so refraction's scaling of radiance is undone. */
static pt_vec3 albedo_of(const pt_bsdf *bsdf, pt_vec3 wo) {
    enum { POINTS = 10946, STRIDE = 6765 };
    double sums[3] = {0};
    for (uint32_t i = 0; i < POINTS; i++) {
        pt_sampled_bsdf s =
            pt_bsdf_sample(bsdf, wo,
                           pt_v3(((float)i + 0.5f) / POINTS, (float)(i * STRIDE % POINTS) / POINTS,
                                 (float)fmod(i * M_SQRT2, 1)));
        pt_vec3 weight = pt_scale(s.weight, s.crosses ? pt_bsdf_radiance_scale(bsdf) : 1);
        sums[0] += weight.x;
        sums[1] += weight.y;
        sums[2] += weight.z;
    }
    return pt_v3((float)sums[0] / POINTS, (float)sums[1] / POINTS, (float)sums[2] / POINTS);
}

TEST(no_material_gains_energy_and_white_ones_lose_none) {
    const float roughnesses[] = {0, 0.03f, 0.1f, 0.2f, 0.35f, 0.6f, 0.85f, 1},
                cosines[] = {1, 0.8f, 0.55f, 0.3f, 0.1f};
    material materials[32];
    for (size_t m = 0, count = list_materials(materials); m < count; m++) {
        float least = INFINITY, most = 0;
        for (size_t i = 0; i < PT_COUNT(roughnesses) * PT_COUNT(cosines); i++) {
            pt_bsdf_inputs in = materials[m].in;
            in.roughness = in.rich.coat_roughness = in.rich.sheen_roughness =
                roughnesses[i / PT_COUNT(cosines)];
            in.coat_normal = pt_v3(0, 0, 1);
            pt_vec3 wo = viewer(cosines[i % PT_COUNT(cosines)], 0.037f * (float)i);
            pt_bsdf bsdf = pt_bsdf_layered(tables, &in, wo);
            pt_vec3 albedo = albedo_of(&bsdf, wo);
            assert_false(isnan(pt_mean(albedo)));
            least = pt_min(least, -pt_largest(pt_negate(albedo)));
            most = pt_max(most, pt_largest(albedo));
        }
        printf("%-18s %.4f to %.4f\n", materials[m].name, least, most);
        assert_true(most < 1.02f && (least > 0.98f || !materials[m].keeps_all));
    }
}

/* A quarter-wave film of index sqrt(n) cancels the reflection of green, and a half-wave one leaves
 * it as it was (Born and Wolf, section 1.6.4). */
TEST(a_thin_film_interferes_as_airy_says) {
    float base = pt_fresnel_f0(2.25f);
    assert_near(pt_thin_film_reflectance(tables, pt_splat(base), 1.5f, 540 / (4 * 1.5f), 1).y, 0,
                0.003);
    assert_near(pt_thin_film_reflectance(tables, pt_splat(base), 1.5f, 540 / (2 * 1.5f), 1).y, base,
                0.01);
    assert_near(pt_thin_film_reflectance(tables, pt_splat(base), 1.5f, 0, 1).x, base, 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sampled_directions_follow_the_pdf),
        cmocka_unit_test(sampled_directions_follow_the_pdf_of_hair),
        cmocka_unit_test(no_material_gains_energy_and_white_ones_lose_none),
        cmocka_unit_test(a_thin_film_interferes_as_airy_says),
    };
    pt_device *device = pt_device_open("cpu", &err);
    tables = device ? pt_device_tables(device) : NULL;
    int failures = device ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    pt_device_close(device);
    return failures;
}
