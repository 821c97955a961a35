/* The decoders of images, grids and colour tables, on small files made here. */
#include "daemon/image/image.h"
#include "daemon/import/worker/reader.h"
#include "daemon/import/worker/volume/nanovdb.h"
#include "tests/unit/testing.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <webp/encode.h>
#include <zlib.h>

enum { MAX_PIXELS = 10000 };

static pt_decoding last;
static pt_error error;

/* Decodes a copy of exactly that size, so that a sanitizer sees any read past its end. */
static bool decode(const void *data, size_t size, uint64_t max_pixels) {
    unsigned char *copy = malloc(size + !size);
    memcpy(copy, data, size);
    free(last.texels);
    last = (pt_decoding){
        .data = copy, .size = size, .max_pixels = max_pixels, .purpose = PT_DECODE_GRID};
    bool decoded = pt_decode_image(&last, &error);
    free(copy);
    return decoded;
}

static const float *expect(const void *data, size_t size, pt_image_data_kind kind, uint32_t width,
                           uint32_t height, uint32_t depth) {
    if (!decode(data, size, (uint64_t)width * height * depth))
        fail_msg("%s", error.message);
    assert_int_equal(last.result.kind, kind);
    assert_int_equal(last.result.width, width);
    assert_int_equal(last.result.height, height);
    assert_int_equal(last.result.depth, depth);
    return last.texels;
}

static void expect_error(const void *data, size_t size, const char *words) {
    assert_false(decode(data, size, MAX_PIXELS));
    assert_int_equal(error.kind, PT_E_BAD_FILE);
    if (!strstr(error.message, words))
        fail_msg("\"%s\" does not say \"%s\"", error.message, words);
}

static void expect_text_error(const char *text, const char *words) {
    expect_error(text, strlen(text), words);
}

/* A good file must be refused under a lower limit, and when it is cut short. */
static void check_refusals(const void *data, size_t size) {
    assert_true(decode(data, size, MAX_PIXELS));
    assert_false(
        decode(data, size, last.result.width * last.result.height * last.result.depth - 1));
    assert_int_equal(error.kind, PT_E_LIMIT);
    assert_null(last.texels);
    for (size_t cut = 0; cut < size - 4; cut += 1 + cut / 64)
        expect_error(data, cut, "");
}

TEST(webp_and_png_keep_their_alpha) {
    static const uint8_t pixels[] = {1, 2, 3, 255, 40, 50, 60, 128, 7, 8, 9, 1};
    uint8_t *webp = NULL;
    size_t size = WebPEncodeLosslessRGBA(pixels, 1, 3, 4, &webp);
    assert_memory_equal(expect(webp, size, PT_IMAGE, 1, 3, 1), pixels, sizeof pixels);
    check_refusals(webp, size);
    WebPFree(webp);
    pt_buffer png = {0};
    pt_encode_png(&(pt_image){pixels, 3, 1, 4}, &png);
    assert_memory_equal(expect(png.data, png.size, PT_IMAGE, 3, 1, 1), pixels, sizeof pixels);
    pt_buffer_free(&png);
}

static void check_exr(pt_image image, const float rgba[8]) {
    pt_buffer file = {0};
    assert_true(pt_encode_exr(&image, &file, &error));
    assert_memory_equal(expect(file.data, file.size, PT_IMAGE, 2, 1, 1), rgba, 8 * sizeof *rgba);
    assert_true(last.result.floats);
    check_refusals(file.data, file.size);
    pt_buffer_free(&file);
}

TEST(an_exr_keeps_its_range_and_loses_what_is_not_light) {
    const float in[] = {1e30f, 1e-30f, 2, NAN, -1, INFINITY};
    check_exr((pt_image){in, 2, 1, 3, .channel_names = {"R", "G", "B"}, .left = 7, .top = 9},
              (const float[]){1e30f, 1e-30f, 2, 1, 0, 0, FLT_MAX, 1});
}

TEST(an_exr_may_be_grey_or_have_only_named_layers) {
    const float in[] = {3, 0.5f, 4, 2, 5, 6};
    check_exr((pt_image){in, 2, 1, 2, .channel_names = {"Y", "A"}, .half = true},
              (const float[]){3, 3, 3, 0.5f, 4, 4, 4, 1});
    check_exr((pt_image){in, 2, 1, 3, .channel_names = {"sky.R", "sky.G", "sky.B"}},
              (const float[]){3, 0.5f, 4, 1, 2, 5, 6, 1});
}

TEST(formats_that_are_not_read_are_named) {
    expect_text_error("\xabKTX 20\xbb\r\n\x1a\n", "KTX2 is not supported");
    expect_text_error(" BDV", "must end in .vdb");
    expect_text_error("GIF89a", "not a PNG");
}

/* The result lasts until the next call. */
static const pt_buffer *npy(const char *type, const char *fortran, const char *shape,
                            const void *items, size_t size) {
    static pt_buffer file;
    pt_buffer_truncate(&file, 0);
    pt_buffer_append(&file, "\x93NUMPY\1\0\0", 10);
    pt_buffer_printf(&file, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", type, fortran,
                     shape);
    file.data[8] = (char)(file.size - 10);
    pt_buffer_append(&file, items, size);
    return &file;
}

static void check_npy_pair(const char *type, const void *items, float first, float second) {
    const pt_buffer *file = npy(type, "False", "(1, 1, 2)", items, 2 * (size_t)(type[2] - '0'));
    const float *voxels = expect(file->data, file->size, PT_GRID, 2, 1, 1);
    assert_near(voxels[0], first, 0);
    assert_near(voxels[1], second, 0);
}

TEST(npy_items_become_densities) {
    check_npy_pair("<f4", (const float[]){0.25f, NAN}, 0.25f, 0);
    check_npy_pair("<f8", (const double[]){1e300, -1}, FLT_MAX, 0);
    check_npy_pair(">f2", "\x3c\x00\x41\x00", 1, 2.5f);
    check_npy_pair("|u1", "\xff\x33", 1, 0.2f);
    check_npy_pair(">u2", "\xff\xff\x00\x01", 1, 1.0f / 65535);
    check_npy_pair("<i2", (const int16_t[]){300, -300}, 300, 0);
    check_npy_pair("<u4", (const uint32_t[]){1u << 31, 7}, 0x1p31f, 7);
    check_npy_pair("|b1", "\1\0", 1, 0);
}

TEST(an_npy_grid_has_x_fastest_and_fills_the_unit_cube) {
    const int32_t items[] = {0, 6, 3, 9, 1, 7, 4, 10, 2, 8, 5, 11};
    const pt_buffer *file = npy("<i4", "True", "(2, 2, 3, 1)", items, sizeof items);
    const float *voxels = expect(file->data, file->size, PT_GRID, 3, 2, 2);
    for (int i = 0; i < 12; i++)
        assert_near(voxels[i], i, 0);
    assert_memory_equal(last.result.placement, ((double[12]){1, 0, 0, 0, 1, 0, 0, 0, 1}), 96);
    check_refusals(file->data, file->size);
    file = npy("<i4", "False", "(4, 3)", items, sizeof items);
    expect_error(file->data, file->size, "not (4, 3)");
    file = npy("<c8", "False", "(1, 1, 1)", items, sizeof items);
    expect_error(file->data, file->size, "integers or floats");
}

enum { ROOT = 736, UPPER = ROOT + 96, LOWER = UPPER + 270400, LEAF = LOWER + 33856 };
enum { LOWER_TABLE = LOWER + 1088, GRID_END = LEAF + 2144 };

static unsigned char grid[GRID_END];

#define PUT(offset, type, value) memcpy(grid + (offset), &(type){value}, sizeof(type))

/* Voxels of size 2, shifted by 10 in y: a 5 at (-4095, 2, 3), and a tile of 7 at (-4096, 0, 8). */
static void make_grid(const char *name) {
    memset(grid, 0, sizeof grid);
    memcpy(grid, "NanoVDB1", sizeof "NanoVDB1");
    memcpy(grid + PNANOVDB_GRID_OFF_GRID_NAME, name, strlen(name) + 1);
    PUT(PNANOVDB_GRID_OFF_VERSION, uint32_t, 32 << 21);
    PUT(PNANOVDB_GRID_OFF_GRID_SIZE, uint64_t, GRID_END);
    PUT(PNANOVDB_GRID_OFF_GRID_TYPE, uint32_t, PNANOVDB_GRID_TYPE_FLOAT);
    for (size_t i = 0; i < 3; i++)
        PUT(PNANOVDB_GRID_OFF_MAP + PNANOVDB_MAP_OFF_MATD + 32 * i, double, 2);
    PUT(PNANOVDB_GRID_OFF_MAP + PNANOVDB_MAP_OFF_VECD + 8, double, 10);
    PUT(PNANOVDB_GRID_SIZE + PNANOVDB_TREE_OFF_NODE_OFFSET_ROOT, uint64_t, PNANOVDB_TREE_SIZE);
    PUT(ROOT + PNANOVDB_ROOT_OFF_TABLE_SIZE, uint32_t, 1);
    PUT(ROOT + 64, uint64_t, 0xfffffull << 42);
    PUT(ROOT + 64 + PNANOVDB_ROOT_TILE_OFF_CHILD, int64_t, UPPER - ROOT);
    grid[UPPER + PNANOVDB_UPPER_OFF_CHILD_MASK] = grid[LOWER + PNANOVDB_LOWER_OFF_CHILD_MASK] = 1;
    PUT(UPPER + 8256, int64_t, LOWER - UPPER);
    PUT(LOWER_TABLE, int64_t, LEAF - LOWER);
    grid[LOWER + PNANOVDB_LOWER_OFF_VALUE_MASK] = 2;
    PUT(LOWER_TABLE + 8, float, 7);
    grid[LEAF + PNANOVDB_LEAF_OFF_VALUE_MASK + 8 * 1 + 2] = 1 << 3;
    PUT(LEAF + 96 + 4 * (64 * 1 + 8 * 2 + 3), float, 5);
    PUT(LEAF + 96, float, 99); /* Inactive. */
}

static void check_grid(const void *data, size_t size, float voxel) {
    const float *voxels = expect(data, size, PT_GRID, 10, 10, 15);
    double sum = 0;
    for (int i = 0; i < 10 * 10 * 15; i++)
        sum += voxels[i];
    assert_near(sum, voxel + 512 * 7, 0);
    assert_near(voxels[2 + 10 * 3 + 100 * 1], voxel, 0);
    const double placement[] = {20, 0, 0, 0, 20, 0, 0, 0, 30, -8195, 7, 3};
    assert_memory_equal(last.result.placement, placement, sizeof placement);
}

static void append_segment(pt_buffer *file, uint16_t codec) {
    static unsigned char zipped[GRID_END];
    uLongf size = sizeof zipped - 8;
    assert_int_equal(compress(zipped + 8, &size, grid, sizeof grid), Z_OK);
    memcpy(zipped, &size, 8);
    const char *name = (const char *)grid + PNANOVDB_GRID_OFF_GRID_NAME;
    uint64_t stored = codec ? size + 8 : GRID_END;
    uint64_t record[22] = {GRID_END,
                           stored, [4] = PNANOVDB_GRID_TYPE_FLOAT, [17] = strlen(name) + 1};
    pt_buffer_puts(file, "NanoVDB2");
    pt_buffer_append(file, (const uint32_t[]){32 << 21, 1 | (uint32_t)codec << 16}, 8);
    pt_buffer_append(file, record, sizeof record);
    pt_buffer_append(file, name, strlen(name) + 1);
    pt_buffer_append(file, codec ? zipped : grid, stored);
}

TEST(a_nanovdb_grid_becomes_dense_with_its_tiles_and_a_border) {
    make_grid("smoke");
    check_grid(grid, sizeof grid, 5);
    check_refusals(grid, sizeof grid);
    for (uint16_t codec = 0; codec < 2; codec++) {
        pt_buffer file = {0};
        append_segment(&file, codec);
        check_grid(file.data, file.size, 5);
        check_refusals(file.data, file.size);
        pt_buffer_free(&file);
    }
}

TEST(the_grid_named_density_comes_first_and_may_be_quantized) {
    pt_buffer file = {0};
    make_grid("temperature");
    append_segment(&file, 2);
    expect_error(file.data, file.size, "BLOSC");
    make_grid("density");
    PUT(PNANOVDB_GRID_OFF_GRID_TYPE, uint32_t, PNANOVDB_GRID_TYPE_FP4);
    PUT(LEAF + 80, float, 1);
    PUT(LEAF + 84, float, 0.5f);
    grid[LEAF + 96 + (64 * 1 + 8 * 2 + 3) / 2] = 0x3f;
    append_segment(&file, 0);
    check_grid(file.data, file.size, 2.5f);
    assert_int_equal(last.omissions, 1 << PT_OMITS_SHADING_GRIDS);
    pt_buffer_free(&file);
}

TEST(a_guess_among_grids_and_a_background_value_are_omissions) {
    pt_buffer file = {0};
    make_grid("smoke");
    append_segment(&file, 0);
    check_grid(file.data, file.size, 5);
    assert_int_equal(last.omissions, 0);
    append_segment(&file, 0);
    check_grid(file.data, file.size, 5);
    assert_true(last.omissions >> PT_OMITS_OTHER_GRIDS & 1);
    PUT(ROOT + pnanovdb_grid_type_constants[PNANOVDB_GRID_TYPE_FLOAT].root_off_background, float,
        1);
    check_grid(grid, sizeof grid, 5);
    assert_true(last.omissions >> PT_OMITS_BACKGROUND & 1);
    pt_buffer_free(&file);
}

TEST(a_damaged_tree_is_an_error) {
    make_grid("density");
    PUT(LOWER_TABLE, int64_t, LEAF - LOWER + 1);
    expect_error(grid, sizeof grid, "does not fit");
    PUT(LOWER_TABLE, int64_t, -LOWER - 1);
    expect_error(grid, sizeof grid, "does not fit");
    make_grid("density");
    memset(grid + UPPER + PNANOVDB_UPPER_OFF_CHILD_MASK, 0xff, 4096);
    expect_error(grid, sizeof grid, "does not fit");
    make_grid("density");
    PUT(PNANOVDB_GRID_OFF_MAP + PNANOVDB_MAP_OFF_MATD, double, NAN);
    expect_error(grid, sizeof grid, "transform");
    PUT(PNANOVDB_GRID_OFF_GRID_CLASS, uint32_t, PNANOVDB_GRID_CLASS_LEVEL_SET);
    expect_error(grid, sizeof grid, "level set");
    PUT(PNANOVDB_GRID_OFF_GRID_TYPE, uint32_t, PNANOVDB_GRID_TYPE_VEC3F);
    expect_error(grid, sizeof grid, "no grid of floats");
}

static const char CURVES[] = "LUT_1D_SIZE 2\nLUT_1D_INPUT_RANGE -1 3\n0 0 0\n1 2 3";

TEST(cube_tables_have_their_entries_and_domain) {
    static const char cube[] =
        "\xef\xbb\xbf# A comment\r\n\r\nTITLE \"A #1\"\r\nLUT_3D_SIZE 2\r\n"
        "DOMAIN_MIN 0 1 2\r\nDOMAIN_MAX 1 3 6\r\n0 0 0\r\n-1\t.5 2e0 # Red\r\n"
        "0 1 0\r\n1 1 0\r\n0 0 1\r\n1 0 1\r\n0 1 1\r\n1 1 1\r\n";
    const float *entries = expect(cube, strlen(cube), PT_COLOR_TABLE, 2, 2, 2);
    assert_memory_equal(entries + 4, ((float[]){-1, 0.5f, 2, 1}), 16);
    assert_memory_equal(last.result.placement, ((double[]){1, 0, 0, 0, 2, 0, 0, 0, 4, 0, 1, 2}),
                        96);
    check_refusals(cube, strlen(cube));
    entries = expect(CURVES, strlen(CURVES), PT_COLOR_TABLE, 2, 1, 1);
    assert_memory_equal(entries + 4, ((float[]){1, 2, 3, 1}), 16);
    assert_near(last.result.placement[8], 4, 0);
    assert_near(last.result.placement[11], -1, 0);
}

TEST(errors_in_a_cube_table_give_the_line) {
    expect_text_error("LUT_1D_SIZE 2\n0 0 0\n1 1\n", "line 3: expected 3");
    expect_text_error("LUT_1D_SIZE 2\n0 nan 0\n", "line 2: expected 3 finite");
    expect_text_error("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n2 2 2\n", "line 4: the table has only 2");
    expect_text_error("LUT_3D_SIZE 2\n0 0 0\n", "1 of 8");
    expect_text_error("#\nLUT_3D_SIZE 2.5\n", "line 2: the size");
    expect_text_error("LUT_1D_SIZE 2\nLUT_3D_SIZE 2\n", "line 2: a second table");
    expect_text_error("TITLE \"\"\n0 0 0\n", "line 2: LUT_1D_SIZE or");
    expect_text_error("LUT_IN_VIDEO_RANGE\n", "line 1: the keyword LUT_IN_VIDEO_RANGE");
    expect_text_error("LUT_1D_SIZE 2\nDOMAIN_MAX 1 0 1\n0 0 0\n1 1 1\n", "domain");
}

/* Returns the manifest's entry for a table. */
static cJSON *import_table(pt_decode_purpose purpose, int warning_count) {
    pt_reply_store store = {.descriptor = memfd_create("reply", 0)};
    pt_reader reader = {.policy = &(pt_import_policy){.max_texture_pixels = MAX_PIXELS},
                        .store = &store,
                        .warnings = cJSON_CreateArray(),
                        .images = cJSON_CreateArray()};
    pt_reader_queue_image(&reader, "look.cube", CURVES, strlen(CURVES));
    assert_true(pt_reader_decode_images(&reader, purpose, &error));
    assert_int_equal(cJSON_GetArraySize(reader.warnings), warning_count);
    cJSON *entry = cJSON_DetachItemFromArray(reader.images, 0);
    cJSON_Delete(reader.warnings);
    cJSON_Delete(reader.images);
    pt_buffer_free(&reader.queued_images);
    close(store.descriptor);
    return entry;
}

TEST(a_table_is_listed_in_full_but_is_no_texture) {
    cJSON *entry = import_table(PT_DECODE_IMAGE, 0);
    assert_near(pt_json_number(entry, "kind", 0), PT_COLOR_TABLE, 0);
    assert_near(pt_json_number(entry, "depth", 0), 1, 0);
    assert_int_equal(cJSON_GetArraySize(pt_json_get(entry, "placement")), 12);
    assert_true(pt_json_bool(entry, "floats", false));
    cJSON_Delete(entry);
    entry = import_table(PT_DECODE_TEXTURE, 1);
    assert_null(entry->child);
    cJSON_Delete(entry);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(webp_and_png_keep_their_alpha),
        cmocka_unit_test(an_exr_keeps_its_range_and_loses_what_is_not_light),
        cmocka_unit_test(an_exr_may_be_grey_or_have_only_named_layers),
        cmocka_unit_test(formats_that_are_not_read_are_named),
        cmocka_unit_test(npy_items_become_densities),
        cmocka_unit_test(an_npy_grid_has_x_fastest_and_fills_the_unit_cube),
        cmocka_unit_test(a_nanovdb_grid_becomes_dense_with_its_tiles_and_a_border),
        cmocka_unit_test(the_grid_named_density_comes_first_and_may_be_quantized),
        cmocka_unit_test(a_guess_among_grids_and_a_background_value_are_omissions),
        cmocka_unit_test(a_damaged_tree_is_an_error),
        cmocka_unit_test(cube_tables_have_their_entries_and_domain),
        cmocka_unit_test(errors_in_a_cube_table_give_the_line),
        cmocka_unit_test(a_table_is_listed_in_full_but_is_no_texture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
