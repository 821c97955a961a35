/* Each back end through device.h. Tests of the CUDA one skip without a card. */
#include "daemon/scene/scene.h"
#include "protocol/catalog.h"
#include "tests/unit/devices.h"
#include "tests/unit/layout.h"

#include <stdlib.h>

bool layout_read_on_device(const layout_structs *structs, uint32_t *words);

static pt_cache *cache;

static pt_scene *load(pt_device *device, const char *text) {
    static const atomic_bool never = false;
    cache = pt_cache_create(device, 0, &err);
    pt_document_params params = {.cache = cache,
                                 .policy = &(pt_import_policy){.max_objects = PT_MAX_OBJECTS},
                                 .cancelled = &never};
    pt_document *document =
        pt_document_load(&params, NULL, pt_json_parse(text, strlen(text), &err), &err);
    if (!document)
        fail_msg("%s", err.message);
    pt_scene *scene = pt_scene_create(
        document, &(pt_scene_params){.cache = cache, .max_triangles = UINT32_MAX}, &err);
    assert_non_null(scene);
    return scene;
}

static void unload(pt_scene *scene) {
    pt_scene_destroy(scene);
    pt_cache_destroy(cache);
}

enum { WIDTH = 37, HEIGHT = 23, PIXELS = WIDTH * HEIGHT, SAMPLES = 12 };

typedef struct {
    uint32_t pixel_step, sample_step;
    uint32_t features, layers; /* Beyond those that are needed. */
    bool planned;              /* With light paths, and late enough for a light grid. */
} manner;

static void render(pt_device *device, const pt_scene *scene, manner how, float *picture) {
    pt_shot shot;
    assert_true(
        pt_scene_shot(scene, &(pt_camera_keys){0}, &(pt_timing){0}, WIDTH, HEIGHT, &shot, &err));
    pt_kernel_settings settings = {
        WIDTH, HEIGHT,         {1, 2},           6,        2,
        0.5f,  PT_FILTER_TENT, PT_SAMPLER_SOBOL, INFINITY, .camera = shot.kernel};
    settings.light_tracing = how.planned ? PT_LIGHT_TRACING_ALWAYS : PT_LIGHT_TRACING_NEVER;
    uint32_t first = how.planned ? 1 << 20 : 0;
    pt_kernel_scene kernel = scene->device->rest->kernel;
    kernel.features |= how.features;
    pt_film_shape shape = {WIDTH,
                           HEIGHT,
                           {0, 0, WIDTH, HEIGHT},
                           how.layers | (scene->catches_shadows ? 15 : 1),
                           false};
    pt_film *film = pt_film_create(device, &shape, &err);
    uint64_t rays = 0;
    for (uint32_t sample = SAMPLES; sample > 0; sample -= how.sample_step)
        for (uint32_t pixel = 0; pixel < PIXELS; pixel += how.pixel_step)
            assert_true(
                pt_film_render(film, &kernel, &settings,
                               (pt_slice){pixel, how.pixel_step, first + sample - how.sample_step,
                                          how.sample_step},
                               &rays, &err));
    assert_true(pt_film_resolve(film, &kernel, &settings,
                                &(pt_resolve_params){PT_PASS_COLOR, 3, false, SAMPLES, shape.area},
                                picture, &err));
    assert_true(rays > (uint64_t)PIXELS * SAMPLES);
    pt_film_destroy(film);
}

#define FLOOR                                                                                      \
    "\"floor\":{\"quad\":{\"corner\":[-2,-1,2],\"u\":[4,0,0],\"v\":[0,0,-4]},\"material\":\"m\"}"
#define LAMP(name, x)                                                                              \
    "\"" name "\":{\"quad\":{\"corner\":[" #x                                                      \
    ",1,0],\"u\":[1,0,0],\"v\":[0,0,1]},\"material\":\"lamp\"}"
#define BALL ",\"s\":{\"sphere\":{},\"material\":\"m\"}"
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
              ",\"s\":{\"sphere\":{},\"material\":\"m\"}"),
        SCENE(
            "\"clearcoat\":1,\"sheen_color\":[1,0,0],\"anisotropy_strength\":0.5,\"iridescence\":1",
            BALL),
        SCENE("\"transmission\":1,\"roughness\":0,\"dispersion\":5", BALL),
        SCENE("\"transmission\":1,\"roughness\":0,\"thickness\":0", BALL),
        SCENE("\"transmission\":1,\"ior\":1,\"attenuation_distance\":1,\"attenuation_color\":[0.1,"
              "0.5,0.9],\"scatter_albedo\":[1,1,1]",
              BALL),
        SCENE("\"specular\":0", ",\"s\":{\"sphere\":{},\"scale\":[1,0.5,1],\"material\":\"m\"}"),
        SCENE("\"metallic\":0.5",
              "," LAMP("b", -2) ",\"roof\":{\"quad\":{\"corner\":[-9,0.5,9],"
                                "\"u\":[8.5,0,0],\"v\":[0,0,-18]},\"material\":\"m\"}"),
        SCENE("\"shadow_catcher\":true", ",\"s\":{\"sphere\":{}}")};
    static float whole[3 * PIXELS], other[3 * PIXELS];
    pt_device *device = open_device(*state);
    for (size_t i = 0; i < 2 * PT_COUNT(documents); i++) {
        pt_scene *scene = load(device, documents[i / 2]);
        bool planned = i % 2;
        pt_device_set_schedule(device, PT_SCHEDULE_MEGAKERNEL);
        render(device, scene, (manner){PIXELS, SAMPLES, .planned = planned}, whole);
        render(device, scene,
               (manner){HEIGHT * (strcmp(*state, "cpu") == 0 ? 1 : WIDTH), 4, .planned = planned},
               other);
        assert_memory_equal(whole, other, sizeof whole);
        pt_device_set_schedule(device, PT_SCHEDULE_WAVEFRONT);
        render(device, scene, (manner){PIXELS, 6, .planned = planned}, other);
        assert_memory_equal(whole, other, sizeof whole);
        render(device, scene,
               (manner){PIXELS, 6, PT_FEATURE_MOTION, 1 << PT_LAYER_SQUARES | 1 << PT_LAYER_NORMAL,
                        planned},
               other);
        assert_memory_equal(whole, other, sizeof whole);
        unload(scene);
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
    assert_true(pt_device_trace(device, &scene->device->rest->kernel, rays, hits, RAYS, &err));
    for (int i = 0; i < RAYS; i++)
        assert_int_not_equal(hits[i].primitive, PT_NONE);
    pt_buffer_free(&text);
    unload(scene);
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
