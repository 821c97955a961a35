/* All seven kinds of texture: the CPU against the CUDA programming guide, and a card against the
 * CPU. */
#include "base/color.h"
#include "base/memory.h"
#include "tests/unit/devices.h"

enum {
    WIDTH = 13,
    HEIGHT = 7,
    LAYERS = 5,
    MOST_TEXELS = WIDTH * WIDTH * 6 * LAYERS,
    QUERIES = 4001
};

static float floats[4 * MOST_TEXELS];
static uint8_t bytes[4 * MOST_TEXELS];
static uint16_t shorts[4 * MOST_TEXELS];

static pt_texture_data texture_of(pt_texture_kind kind, uint32_t format, uint32_t wrap,
                                  bool nearest) {
    static const uint32_t sizes[PT_TEXTURE_KIND_COUNT][2] = {
        {HEIGHT, 1}, {HEIGHT, LAYERS},   {1, 1}, {1, LAYERS}, {HEIGHT, LAYERS},
        {WIDTH, 6},  {WIDTH, 6 * LAYERS}};
    uint64_t seed = 5;
    for (size_t i = 0; i < PT_COUNT(floats); i++) {
        floats[i] = test_random(&seed);
        bytes[i] = (uint8_t)(256 * floats[i]);
        shorts[i] = (uint16_t)(65536 * floats[i]);
    }
    const void *integers = format >= PT_TEXELS_SRGB_SHORTS ? (const void *)shorts : bytes;
    return (pt_texture_data){.texels = format >= PT_TEXELS_FLOATS ? floats : integers,
                             .kind = kind,
                             .width = WIDTH,
                             .height = sizes[kind][0],
                             .depth = sizes[kind][1],
                             .format = format,
                             .sampling = {.wrap = {wrap, wrap, wrap}, .nearest = nearest}};
}

static void look_up(pt_device *device, const pt_texture_data *data, pt_texture_query *queries,
                    pt_vec4 *texels, uint32_t count) {
    pt_allocations allocations = {.device = device};
    pt_texture_handle handle = pt_upload_texture(&allocations, data, &err);
    if (!handle)
        fail_msg("kind %d: %s", data->kind, err.message);
    for (uint32_t i = 0; i < count; i++) {
        queries[i].texture = handle;
        queries[i].kind = data->kind;
    }
    assert_true(pt_device_lookup_texels(device, queries, texels, count, &err));
    pt_allocations_free(&allocations);
}

static float value_at(pt_device *device, const pt_texture_data *data, float x, float y, float z,
                      uint32_t layer) {
    pt_vec4 texel;
    look_up(device, data, &(pt_texture_query){.point = {x, y, z}, .layer = layer}, &texel, 1);
    return texel.x;
}

TEST(each_address_mode_finds_the_right_texel) {
    pt_device *device = open_device(*state);
    /* For each wrap mode, the texel that stands in for index -2, and for index WIDTH; -1 is the
     * border. */
    const int before[] = {WIDTH - 2, 0, 1, -1}, after[] = {0, WIDTH - 1, WIDTH - 1, -1};
    for (uint32_t wrap = 0; wrap <= PT_WRAP_BORDER; wrap++) {
        pt_texture_data data = texture_of(PT_TEXTURE_1D_LAYERED, PT_TEXELS_SCALARS, wrap, false);
        const float *row = floats + (size_t)3 * WIDTH;
        assert_near(value_at(device, &data, -1.5f / WIDTH, 0, 0, 3),
                    before[wrap] < 0 ? 0 : row[before[wrap]], 0.005);
        assert_near(value_at(device, &data, 1, 0, 0, 3),
                    (row[WIDTH - 1] + (after[wrap] < 0 ? 0 : row[after[wrap]])) / 2, 0.005);
    }
    pt_device_close(device);
}

TEST(a_volume_and_a_cube_are_laid_out_as_documented) {
    pt_device *device = open_device(*state);
    pt_texture_data data = texture_of(PT_TEXTURE_3D, PT_TEXELS_SRGB, PT_WRAP_CLAMP, true);
    assert_near(value_at(device, &data, 4.5f / WIDTH, 2.5f / HEIGHT, 3.5f / LAYERS, 0),
                pt_srgb_to_linear((float)bytes[(size_t)4 * ((3 * HEIGHT + 2) * WIDTH + 4)] / 255),
                0.003);
    /* Towards each face's top right texel. */
    const float e = 0.95f, towards[6][3] = {{1, e, -e}, {-1, e, e}, {e, 1, -e},
                                            {e, -1, e}, {e, e, 1},  {-e, e, -1}};
    data = texture_of(PT_TEXTURE_CUBE_LAYERED, PT_TEXELS_SCALARS, PT_WRAP_CLAMP, true);
    for (size_t face = 0; face < 6; face++)
        assert_near(
            value_at(device, &data, towards[face][0], towards[face][1], towards[face][2], 2),
            floats[(12 + face) * WIDTH * WIDTH + WIDTH - 1], 0);
    pt_device_close(device);
}

TEST(sixteen_bit_texels_keep_every_bit) {
    pt_device *device = open_device(*state);
    for (uint32_t format = PT_TEXELS_SRGB_SHORTS; format <= PT_TEXELS_SHORTS; format++) {
        pt_texture_data data = texture_of(PT_TEXTURE_2D, format, PT_WRAP_CLAMP, true);
        float stored = (float)shorts[(size_t)4 * (2 * WIDTH + 4)] / 65535;
        assert_near(value_at(device, &data, 4.5f / WIDTH, 2.5f / HEIGHT, 0, 0),
                    format == PT_TEXELS_SHORTS ? stored : pt_srgb_to_linear(stored), 1e-6);
    }
    pt_device_close(device);
}

/* A card has 8 bits for each filter weight, and at a texel's very edge may round to the neighbour.
 */
static void compare(pt_device *card, pt_device *cpu, const pt_texture_data *data) {
    static pt_texture_query queries[QUERIES];
    static pt_vec4 ours[QUERIES], theirs[QUERIES];
    bool layered = data->kind == PT_TEXTURE_1D_LAYERED || data->kind == PT_TEXTURE_2D_LAYERED ||
                   data->kind == PT_TEXTURE_CUBE_LAYERED;
    uint64_t seed = 9;
    for (uint32_t i = 0; i < QUERIES; i++) {
        pt_vec3 p = {test_random(&seed), test_random(&seed), test_random(&seed)};
        queries[i] = (pt_texture_query){
            .point = pt_along(pt_splat(i % 2 ? -2.5f : -0.1f), p, i % 2 ? 5 : 1.2f),
            .layer = layered ? i % LAYERS : 0};
    }
    look_up(card, data, queries, theirs, QUERIES);
    look_up(cpu, data, queries, ours, QUERIES);
    uint32_t differing = 0;
    for (uint32_t i = 0; i < QUERIES; i++) {
        float others = pt_max(pt_largest(pt_abs(pt_sub(pt_xyz(ours[i]), pt_xyz(theirs[i])))),
                              fabsf(ours[i].w - theirs[i].w));
        differing += !(
            (data->format == PT_TEXELS_SCALARS ? fabsf(ours[i].x - theirs[i].x) : others) < 0.012f);
    }
    if (differing > (data->sampling.nearest ? 2 : 0))
        fail_msg("kind %d, format %u, wrap %u, nearest %u: %u lookups differ", data->kind,
                 data->format, data->sampling.wrap[0], data->sampling.nearest, differing);
}

TEST(a_card_agrees_with_the_cpu_on_every_kind_format_and_mode) {
    pt_device *card = open_device("cuda"), *cpu = open_device("cpu");
    for (pt_texture_kind kind = 0; kind < PT_TEXTURE_KIND_COUNT; kind++) {
        for (uint32_t variant = 0; variant < 6 * 4 * 2; variant++) {
            pt_texture_data data = texture_of(kind, variant % 6, variant / 6 % 4, variant / 24);
            compare(card, cpu, &data);
        }
    }
    pt_device_close(card);
    pt_device_close(cpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON("cpu", each_address_mode_finds_the_right_texel),
        ON("cuda", each_address_mode_finds_the_right_texel),
        ON("cpu", a_volume_and_a_cube_are_laid_out_as_documented),
        ON("cuda", a_volume_and_a_cube_are_laid_out_as_documented),
        ON("cpu", sixteen_bit_texels_keep_every_bit),
        ON("cuda", sixteen_bit_texels_keep_every_bit),
        cmocka_unit_test(a_card_agrees_with_the_cpu_on_every_kind_format_and_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
