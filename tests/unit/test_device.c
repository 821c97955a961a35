/* Each back end through device.h. Tests of the CUDA one skip without a card. */
#include "daemon/scene/scene.h"
#include "protocol/catalog.h"
#include "tests/unit/layout.h"
#include "tests/unit/testing.h"

#include <stdlib.h>

bool layout_read_on_device(const layout_structs *structs, uint32_t *words);

static pt_error err;

static pt_device *open_device(const char *name) {
    pt_device *device = pt_device_open(name, &err);
    if (!device && getenv("PHOTOND_REQUIRE_GPU"))
        fail_msg("%s", err.message);
    if (!device)
        skip();
    return device;
}

static pt_scene *load(pt_device *device, const char *text) {
    static const atomic_bool never = false;
    pt_source source = {0};
    if (!pt_source_load(&source, &(pt_import_policy){0}, NULL,
                        pt_json_parse(text, strlen(text), &err), &never, &err))
        fail_msg("%s", err.message);
    pt_scene *scene = pt_scene_create(&source, device, UINT32_MAX, &never, &err);
    pt_source_free(&source);
    assert_non_null(scene);
    return scene;
}

enum { WIDTH = 37, HEIGHT = 23, PIXELS = WIDTH * HEIGHT, SAMPLES = 12 };

static void render(pt_device *device, const pt_scene *scene, uint32_t pixel_step,
                   uint32_t sample_step, float *picture) {
    pt_camera camera = pt_camera_framing(scene->bounds, 1);
    pt_kernel_settings settings = {pt_camera_for_kernel(&camera, 1),
                                   WIDTH,
                                   HEIGHT,
                                   {1, 2},
                                   6,
                                   2,
                                   0.5f,
                                   PT_FILTER_TENT,
                                   PT_SAMPLER_SOBOL,
                                   INFINITY};
    pt_film *film = pt_film_create(device, PIXELS, &err);
    uint64_t rays = 0;
    for (uint32_t sample = SAMPLES; sample > 0; sample -= sample_step)
        for (uint32_t pixel = 0; pixel < PIXELS; pixel += pixel_step)
            assert_true(pt_film_render(
                film, scene->resident, &settings,
                (pt_slice){pixel, pixel_step, sample - sample_step, sample_step}, &rays, &err));
    assert_true(pt_film_develop(film, &(pt_development){.samples = SAMPLES}, picture, &err));
    assert_true(rays > (uint64_t)PIXELS * SAMPLES);
    pt_film_destroy(film);
}

#define FLOOR                                                                                      \
    "\"floor\":{\"quad\":{\"corner\":[-2,-1,2],\"u\":[4,0,0],\"v\":[0,0,-4]},\"material\":\"m\"}"
#define LAMP(name, x)                                                                              \
    "\"" name "\":{\"quad\":{\"corner\":[" #x                                                      \
    ",1,0],\"u\":[1,0,0],\"v\":[0,0,1]},\"material\":\"lamp\"}"
#define SCENE(material, objects)                                                                   \
    "{\"materials\":{\"lamp\":{\"specular\":0,\"emission\":[30,20,10]},\"m\":{" material           \
    "}},\"environment\":\"auto\",\"objects\":{" FLOOR "," LAMP("a", 0) objects "}}"

TEST(slicing_and_the_choice_of_kernels_change_no_bit) {
    static const char *const documents[] = {
        SCENE("\"specular\":0", ""),
        SCENE("\"specular\":0", "," LAMP("b", -2)),
        SCENE("\"metallic\":0.5", "," LAMP("b", -2)),
        SCENE("\"alpha_mode\":\"blend\",\"base_color\":[1,1,1,0.5]", ""),
        SCENE("\"transmission\":1",
              ",\"s\":{\"sphere\":{},\"scale\":[1,0.5,1],\"material\":\"m\"}"),
        SCENE("\"alpha_mode\":\"blend\",\"base_color\":[1,1,1,0.5]",
              ",\"s\":{\"sphere\":{},\"material\":\"m\"}")};
    static float whole[3 * PIXELS], other[3 * PIXELS];
    pt_device *device = open_device(*state);
    for (size_t i = 0; i < PT_COUNT(documents); i++) {
        pt_scene *scene = load(device, documents[i]);
        pt_device_set_schedule(device, PT_SCHEDULE_MEGAKERNEL);
        render(device, scene, PIXELS, SAMPLES, whole);
        render(device, scene, HEIGHT * (strcmp(*state, "cpu") == 0 ? 1 : WIDTH), 4, other);
        assert_memory_equal(whole, other, sizeof whole);
        pt_device_set_schedule(device, PT_SCHEDULE_WAVEFRONT);
        render(device, scene, PIXELS, 6, other);
        assert_memory_equal(whole, other, sizeof whole);
        pt_scene_destroy(scene);
    }
    pt_device_close(device);
}

enum { RINGS = 24, SECTORS = 31, RAYS = 3 * RINGS * SECTORS * 16 };

static pt_vec3 lumpy_point(int ring, int sector) {
    float polar = PT_PI * (float)ring / RINGS, pole = ring % RINGS ? 1.0f : 0.0f;
    float radius = 1 + 0.02f * pole * (float)((ring * 7 + sector % SECTORS * 13) % 5);
    return pt_along(
        pt_v3(30, -7, 11),
        pt_cylindrical(pole * sinf(polar), (float)(sector % SECTORS) / SECTORS, cosf(polar)),
        radius);
}

TEST(no_ray_slips_between_triangles) {
    pt_device *device = open_device(*state);
    pt_buffer text = {0};
    pt_buffer_puts(&text, "{\"objects\":{\"shell\":{\"mesh\":{\"positions\":[");
    for (int i = 0; i < (RINGS + 1) * SECTORS; i++) {
        pt_vec3 p = lumpy_point(i / SECTORS, i % SECTORS);
        pt_buffer_printf(&text, "%s[%.9g,%.9g,%.9g]", i ? "," : "", p.x, p.y, p.z);
    }
    pt_buffer_puts(&text, "],\"triangles\":[");
    for (int i = 0; i < RINGS * SECTORS; i++) {
        int next = i - i % SECTORS + (i + 1) % SECTORS;
        pt_buffer_printf(&text, "%s[%d,%d,%d],[%d,%d,%d]", i ? "," : "", i, next, i + SECTORS, next,
                         next + SECTORS, i + SECTORS);
    }
    pt_buffer_puts(&text, "]}}}}");
    pt_scene *scene = load(device, text.data);
    static pt_ray rays[RAYS];
    static pt_hit hits[RAYS];
    uint64_t seed = 3;
    for (int i = 0; i < RAYS; i++) { /* From inside, at corners and at points on edges. */
        int ring = i / 3 / SECTORS % RINGS, sector = i / 3 % SECTORS;
        pt_vec3 target =
            pt_lerp3(lumpy_point(ring, sector),
                     lumpy_point(ring + (i % 3 == 1), sector + (i % 3 == 2)), test_random(&seed));
        pt_vec3 origin = pt_along(pt_v3(30, -7, 11),
                                  pt_v3(test_random(&seed), test_random(&seed), test_random(&seed)),
                                  i % 2 ? 0.3f : 0);
        rays[i] = (pt_ray){origin, 10, pt_sub(target, origin), 0};
    }
    assert_true(pt_device_trace(scene->resident, rays, hits, RAYS, &err));
    for (int i = 0; i < RAYS; i++)
        assert_int_not_equal(hits[i].primitive, PT_NONE);
    pt_buffer_free(&text);
    pt_scene_destroy(scene);
    pt_device_close(device);
}

TEST(structs_read_the_same_on_host_and_device) {
    pt_device_close(open_device("cuda"));
#ifdef PT_HAVE_CUDA
    layout_structs structs;
    for (uint32_t i = 0; i < sizeof structs / sizeof i; i++)
        memcpy((char *)&structs + i * sizeof i, &(uint32_t){0x3f000000 + i}, sizeof i);
    uint32_t host[LAYOUT_ROOM] = {0}, device[LAYOUT_ROOM] = {0};
    layout_read(&structs, host);
    assert_true(layout_read_on_device(&structs, device));
    assert_memory_equal(host, device, sizeof host);
#endif
}

#define ON(device, test)                                                                           \
    { #test " (" device ")", test, NULL, NULL, (void *)(device) }

int main(void) {
    const struct CMUnitTest tests[] = {
        ON("cpu", slicing_and_the_choice_of_kernels_change_no_bit),
        ON("cuda", slicing_and_the_choice_of_kernels_change_no_bit),
        ON("cpu", no_ray_slips_between_triangles),
        ON("cuda", no_ray_slips_between_triangles),
        cmocka_unit_test(structs_read_the_same_on_host_and_device),
    };
    int failures = pt_catalog_load(&err) ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    pt_catalog_unload();
    return failures;
}
