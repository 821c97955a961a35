#include "daemon/scene/sky_tables.h"

#include "base/color.h"
#include "base/parallel.h"

typedef struct {
    const pt_texture_data *picture;
    float *brightness;
    double *row_sums;
    pt_cdf_entry *columns;
    float mean;
} sky_tables;

static double row_area(const pt_texture_data *picture, size_t row) {
    return sin(M_PI * ((double)row + 0.5) / picture->height);
}

static void measure_rows(void *context, size_t begin, size_t end) {
    sky_tables *t = context;
    for (size_t row = begin; row < end; row++) {
        for (size_t i = row * t->picture->width; i < (row + 1) * t->picture->width; i++) {
            for (size_t channel = 4 * i; channel < 4 * i + 3; channel++)
                t->brightness[i] +=
                    t->picture->format == PT_TEXELS_FLOATS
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
static double accumulate(pt_cdf_entry *steps, uint32_t count) {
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
        pt_cdf_entry *steps = t->columns + row * (width + 1);
        for (size_t column = 0; column < width; column++)
            steps[column].below = pt_max(cell_brightness(t, row, column) - 1.001f * t->mean, 0);
        t->row_sums[row] = accumulate(steps, width);
    }
}

static bool tabulate(pt_kit *kit, pt_arena *arena, const pt_texture_data *picture,
                     pt_environment *sky, float *excess, pt_error *err) {
    enum { ROWS_AT_A_TIME = 32 };
    size_t width = picture->width, height = picture->height;

    pt_cdf_entry *rows = pt_arena_alloc(arena, height + 1, sizeof *rows, err);
    sky_tables t = {picture, pt_arena_alloc(arena, width * height, sizeof(float), err),
                    pt_arena_alloc(arena, height, sizeof(double), err),
                    pt_arena_alloc(arena, (width + 1) * height, sizeof(pt_cdf_entry), err), 0};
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
    *excess = (float)(accumulate(rows, picture->height) / area * M_PI);
    sky->rows = PT_UPLOAD(kit, rows, height + 1);
    sky->columns = PT_UPLOAD(kit, t.columns, (width + 1) * height);
    sky->width = picture->width;
    sky->height = picture->height;
    return true;
}

bool pt_tabulate_sky(pt_kit *kit, const pt_texture_data *picture, pt_environment *sky, float *power,
                     pt_error *err) {
    pt_arena scratch = {0};
    bool done = tabulate(kit, &scratch, picture, sky, power, err);
    pt_arena_free(&scratch);
    return done;
}
