/* The environment, and the tables for sampling its picture. */
#include "daemon/scene/compile.h"

#include "base/color.h"
#include "base/parallel.h"

typedef struct {
    const pt_picture *picture;
    float *brightness;
    double *row_sums;
    pt_step *columns;
    float mean;
} sky_tables;

static double row_area(const pt_picture *picture, size_t row) {
    return sin(M_PI * ((double)row + 0.5) / picture->height);
}

static void measure_rows(void *context, size_t begin, size_t end) {
    sky_tables *t = context;
    for (size_t row = begin; row < end; row++) {
        for (size_t i = row * t->picture->width; i < (row + 1) * t->picture->width; i++) {
            for (size_t channel = 4 * i; channel < 4 * i + 3; channel++)
                t->brightness[i] +=
                    t->picture->floats
                        ? pt_clamp(((const float *)t->picture->texels)[channel], 0, 1e30f)
                        : pt_srgb_to_linear((float)((const uint8_t *)t->picture->texels)[channel] /
                                            255);
            t->row_sums[row] += t->brightness[i];
        }
    }
}

/* The mean of the bilinear lookup over a texel's cell. */
static float cell_brightness(const sky_tables *t, size_t row, size_t column) {
    static const float weights[3] = {0.125f, 0.75f, 0.125f};
    size_t width = t->picture->width;
    const size_t rows[3] = {row ? row - 1 : 0, row, PT_MIN(row + 1, t->picture->height - 1u)};
    const size_t columns[3] = {(column ? column : width) - 1, column,
                               column + 1 < width ? column + 1 : 0};
    float sum = 0;
    for (int j = 0; j < 3; j++)
        for (int i = 0; i < 3; i++)
            sum += weights[j] * weights[i] * t->brightness[rows[j] * width + columns[i]];
    return sum;
}

/* Turns the weights in steps[i].below into a distribution, and returns their sum. */
static double accumulate(pt_step *steps, uint32_t count) {
    double total = 0, sum = 0;
    for (uint32_t i = 0; i < count; i++)
        total += steps[i].below;
    for (uint32_t i = 0; i < count; i++) {
        double weight = steps[i].below;
        steps[i].below = (float)(total > 0 ? sum / total : (double)i / count);
        sum += weight;
    }
    steps[count].below = 1;
    for (uint32_t i = 0, outcome = 0; i <= count; i++) {
        while (steps[outcome + 1].below < 1 && (double)steps[outcome + 1].below * count <= i)
            outcome++;
        steps[i].guide = outcome;
    }
    return total;
}

/* Only what is brighter than the mean is sampled; scattered rays find the rest well enough (Karlík
 * et al. 2019, "MIS Compensation"). */
static void tabulate_rows(void *context, size_t begin, size_t end) {
    sky_tables *t = context;
    uint32_t width = t->picture->width;
    for (size_t row = begin; row < end; row++) {
        pt_step *steps = t->columns + row * (width + 1);
        for (size_t column = 0; column < width; column++)
            steps[column].below = pt_max(cell_brightness(t, row, column) - 1.001f * t->mean, 0);
        t->row_sums[row] = accumulate(steps, width);
    }
}

static bool tabulate(pt_compiled *compiled, const pt_picture *picture, pt_environment *sky,
                     pt_error *err) {
    enum { ROWS_AT_A_TIME = 32 };
    size_t width = picture->width, height = picture->height;
    pt_arena *arena = &compiled->arena;
    pt_step *rows = pt_arena_alloc(arena, height + 1, sizeof *rows, err);
    sky_tables t = {picture, pt_arena_alloc(arena, width * height, sizeof(float), err),
                    pt_arena_alloc(arena, height, sizeof(double), err),
                    pt_arena_alloc(arena, (width + 1) * height, sizeof(pt_step), err), 0};
    if (!rows || !t.brightness || !t.row_sums || !t.columns)
        return false;
    pt_parallel_for(height, ROWS_AT_A_TIME, measure_rows, &t);
    double power = 0, area = 0;
    for (size_t row = 0; row < height; row++) {
        power += t.row_sums[row] * row_area(picture, row);
        area += (double)width * row_area(picture, row);
    }
    t.mean = (float)(power / area);
    pt_parallel_for(height, ROWS_AT_A_TIME, tabulate_rows, &t);
    for (size_t row = 0; row < height; row++)
        rows[row].below = (float)(t.row_sums[row] * row_area(picture, row));
    bool worth_sampling = accumulate(rows, picture->height) > 0 && pt_largest(sky->color) > 0;
    sky->probability = !worth_sampling ? 0.0f : compiled->data.arrays.light_count ? 0.5f : 1.0f;
    sky->rows = rows;
    sky->columns = t.columns;
    sky->width = picture->width;
    sky->height = picture->height;
    return true;
}

bool pt_compile_environment(pt_compiled *compiled, pt_error *err) {
    const cJSON *json = pt_json_get(compiled->source->document, "environment");
    pt_environment *sky = &compiled->data.arrays.environment;
    if (!json)
        return true;
    if (cJSON_IsString(json)) {
        /* "auto": a dim grey to stand against, and a broad light from above, in front and to the
         * left. */
        sky->color = pt_splat(0.25f);
        sky->glow = pt_v3(-1.0f, 6.0f, 2.5f);
        return true;
    }
    sky->color = pt_narrow(
        pt_point_scaled(pt_json_point(json, "color", 1), pt_json_number(json, "intensity", 1)));
    const pt_picture *picture =
        pt_source_picture(compiled->source, pt_json_string(json, "file", ""));
    if (!picture)
        return true;
    sky->turn = (float)fmod(pt_json_number(json, "rotation", 0) / 360, 1);
    compiled->data.arrays.features |= PT_FEATURE_ENVIRONMENT;
    return tabulate(compiled, picture, sky, err) &&
           pt_compile_texture(compiled, picture, true,
                              (pt_texture_sampling){{PT_WRAP_REPEAT, PT_WRAP_CLAMP}, false},
                              &sky->picture, err);
}
