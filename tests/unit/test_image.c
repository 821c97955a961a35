#include "base/memory.h"
#include "base/parallel.h"
#include "daemon/image/image.h"
#include "tests/unit/testing.h"

#include <OpenEXR/openexr.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 45, HEIGHT = 37, PIXELS = WIDTH * HEIGHT, LEFT = 5, TOP = 21 };

static const char SETTINGS[] = "{\"name\":\"caf\xc3\xa9\"}";

static pt_buffer encoded(const pt_image *image, pt_format format) {
    pt_buffer file = {0};
    pt_error err;
    if (!pt_image_encode(image, format, 90, &file, &err))
        fail_msg("%s", err.message);
    return file;
}

static void check_png(uint32_t channels, bool is_data) {
    static unsigned char pixels[PIXELS * 4], decoded[PIXELS * 4];
    uint64_t seed = channels;
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (unsigned char)(test_random(&seed) * 256);
    pt_image image = {pixels, WIDTH, HEIGHT, channels, .is_data = is_data, .settings = SETTINGS};
    pt_buffer file = encoded(&image, PT_FORMAT_PNG);
    spng_ctx *png = spng_ctx_new(0);
    spng_set_png_buffer(png, file.data, file.size);
    assert_int_equal(spng_decode_image(png, decoded, sizeof decoded, SPNG_FMT_PNG, 0), 0);
    assert_memory_equal(decoded, pixels, PIXELS * channels);
    assert_int_equal(spng_get_srgb(png, &(uint8_t){0}) != 0, is_data);
    assert_int_equal(spng_get_gama(png, &(double){0}) != 0, is_data);
    assert_int_equal(spng_get_chrm(png, &(struct spng_chrm){0}) != 0, is_data);
    struct spng_text text;
    assert_int_equal(spng_get_text(png, &text, &(uint32_t){1}), 0);
    assert_string_equal(text.keyword, "photond");
    assert_string_equal(text.text, SETTINGS);
    spng_ctx_free(png);
    pt_buffer_free(&file);
}

TEST(a_png_keeps_its_pixels_and_claims_srgb_unless_it_is_data) {
    check_png(1, true);
    check_png(3, false);
    check_png(4, false);
}

static void check_npy(uint32_t channels, bool integers, const char *type, const char *shape) {
    static const uint32_t pixels[3 * 2 * 4] = {1, 2, 3, 4, 5, UINT32_MAX, 7};
    pt_buffer file = encoded(&(pt_image){pixels, 3, 2, channels, integers}, PT_FORMAT_NPY);
    assert_int_equal(file.size, 128 + 3 * 2 * 4 * channels);
    assert_non_null(memmem(file.data, 128, type, strlen(type)));
    assert_non_null(memmem(file.data, 128, shape, strlen(shape)));
    assert_memory_equal(file.data + 128, pixels, file.size - 128);
    pt_buffer_free(&file);
}

TEST(an_npy_has_the_type_and_shape_of_its_pixels) {
    check_npy(1, true, "'<u4'", "(2, 3)");
    check_npy(4, false, "'<f4'", "(2, 3, 4)");
}

static float colors[PIXELS][2], depths[PIXELS];
static uint32_t ids[PIXELS];

static pt_buffer layered_exr(void) {
    uint64_t seed = 1;
    for (uint32_t i = 0; i < PIXELS; i++) {
        colors[i][0] = (float)(i % 64) / 8;
        colors[i][1] = i % 2 ? 1e6f : -1e6f;
        depths[i] = 1e30f * test_random(&seed);
        ids[i] = UINT32_MAX - i;
    }
    pt_image id = {ids, WIDTH, HEIGHT, 1, true, .channel_names = {"id"}};
    pt_image depth = {depths, WIDTH, HEIGHT, 1, .channel_names = {"Z"}, .next_layer = &id};
    pt_image color = {colors, WIDTH, HEIGHT, 2, .settings = SETTINGS, .channel_names = {"R", "G"}};
    color.next_layer = &depth;
    color.half = true;
    color.left = LEFT, color.top = TOP, color.whole_width = 100, color.whole_height = 80;
    return encoded(&color, PT_FORMAT_EXR);
}

static int64_t read_at(exr_const_context_t exr, void *context, void *out, uint64_t size,
                       uint64_t offset, exr_stream_error_func_ptr_t report) {
    (void)exr, (void)report;
    const pt_buffer *file = context;
    size = PT_MIN(size, file->size - offset);
    memcpy(out, file->data + offset, size);
    return (int64_t)size;
}

static exr_context_t open_exr(pt_buffer *file) {
    exr_context_initializer_t setup = EXR_DEFAULT_CONTEXT_INITIALIZER;
    setup.user_data = file;
    setup.read_fn = read_at;
    exr_context_t exr = NULL;
    assert_int_equal(exr_start_read(&exr, "memory", &setup), 0);
    return exr;
}

/* Halves become floats. */
static void read_planes(exr_context_t exr, float planes[][PIXELS]) {
    for (int row = 0; row < HEIGHT; row += 16) {
        exr_chunk_info_t chunk;
        exr_decode_pipeline_t decoder = {0};
        assert_int_equal(exr_read_scanline_chunk_info(exr, 0, TOP + row, &chunk), 0);
        assert_int_equal(exr_decoding_initialize(exr, 0, &chunk, &decoder), 0);
        for (int i = 0; i < decoder.channel_count; i++) {
            exr_coding_channel_info_t *channel = &decoder.channels[i];
            channel->decode_to_ptr = (uint8_t *)&planes[i][row * WIDTH];
            channel->user_pixel_stride = channel->user_bytes_per_element = 4;
            channel->user_line_stride = 4 * WIDTH;
            if (channel->data_type == EXR_PIXEL_HALF)
                channel->user_data_type = EXR_PIXEL_FLOAT;
        }
        assert_int_equal(exr_decoding_choose_default_routines(exr, 0, &decoder), 0);
        assert_int_equal(exr_decoding_run(exr, 0, &decoder), 0);
        exr_decoding_destroy(exr, &decoder);
    }
}

TEST(an_exr_keeps_its_layers_and_halves_saturate) {
    enum { G, R, Z, ID };
    static float planes[4][PIXELS];
    pt_buffer file = layered_exr();
    exr_context_t exr = open_exr(&file);
    read_planes(exr, planes);
    for (size_t i = 0; i < PIXELS; i++) {
        assert_near(planes[R][i], colors[i][0], 0);
        assert_near(planes[G][i], copysignf(65504, colors[i][1]), 0);
    }
    assert_memory_equal(planes[Z], depths, sizeof depths);
    assert_memory_equal(planes[ID], ids, sizeof ids);
    exr_finish(&exr);
    pt_buffer_free(&file);
}

TEST(an_exr_has_its_windows_primaries_and_settings) {
    pt_buffer file = layered_exr();
    exr_context_t exr = open_exr(&file);
    exr_attr_box2i_t box;
    exr_get_data_window(exr, 0, &box);
    assert_memory_equal(&box, ((int[]){LEFT, TOP, LEFT + WIDTH - 1, TOP + HEIGHT - 1}), sizeof box);
    exr_get_display_window(exr, 0, &box);
    assert_memory_equal(&box, ((int[]){0, 0, 99, 79}), sizeof box);
    exr_attr_chromaticities_t primaries;
    assert_int_equal(exr_attr_get_chromaticities(exr, 0, "chromaticities", &primaries), 0);
    assert_near(primaries.white_x, 0.3127, 1e-6);
    const char *settings = NULL;
    assert_int_equal(exr_attr_get_string(exr, 0, "photond", NULL, &settings), 0);
    assert_string_equal(settings, SETTINGS);
    exr_finish(&exr);
    pt_buffer_free(&file);
}

TEST(an_exr_is_the_same_for_any_number_of_threads) {
    pt_set_thread_count(1);
    pt_buffer first = layered_exr();
    pt_set_thread_count(3);
    pt_buffer second = layered_exr();
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.data, second.data, first.size);
    pt_buffer_free(&first);
    pt_buffer_free(&second);
}

TEST(what_cannot_be_encoded_is_an_error) {
    pt_buffer file = {0};
    pt_error err;
    pt_image twice_red = {colors, WIDTH, HEIGHT, 2, .channel_names = {"R", "R"}};
    assert_false(pt_image_encode(&twice_red, PT_FORMAT_EXR, 0, &file, &err));
    pt_buffer_free(&file);
    assert_false(
        pt_image_encode(&(pt_image){NULL, 30000, 30000, 4}, PT_FORMAT_PNG, 0, &file, &err));
    assert_int_equal(err.kind, PT_E_LIMIT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_png_keeps_its_pixels_and_claims_srgb_unless_it_is_data),
        cmocka_unit_test(an_npy_has_the_type_and_shape_of_its_pixels),
        cmocka_unit_test(an_exr_keeps_its_layers_and_halves_saturate),
        cmocka_unit_test(an_exr_has_its_windows_primaries_and_settings),
        cmocka_unit_test(an_exr_is_the_same_for_any_number_of_threads),
        cmocka_unit_test(what_cannot_be_encoded_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
