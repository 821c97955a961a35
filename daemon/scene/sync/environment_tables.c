#include "daemon/scene/sync/environment_tables.h"

#include "base/parallel.h"
#include "gpu/texels.h"

typedef struct {
    const pt_texture_data *picture;
    float *brightness, *row_peaks;
    double *row_sums;
    pt_cdf_entry *columns;
    float mean;
} environment_tables;

static double row_area(const pt_texture_data *picture, size_t row) {
    return sin(M_PI * ((double)row + 0.5) / picture->height);
}

static void measure_rows(void *context, size_t begin, size_t end) {
    environment_tables *t = context;
    const pt_cpu_texture texture = pt_cpu_texture_of(t->picture, t->picture->texels);
    for (size_t row = begin; row < end; row++) {
        for (size_t column = 0; column < t->picture->width; column++) {
            size_t i = row * t->picture->width + column;
            pt_vec4 texel = pt_texture_texel(&texture, (int32_t)column, (int32_t)row, 0);
            t->brightness[i] = pt_clamp(texel.x, 0, 1e30f) + pt_clamp(texel.y, 0, 1e30f) +
                               pt_clamp(texel.z, 0, 1e30f);
            t->row_sums[row] += t->brightness[i];
            t->row_peaks[row] = pt_max(t->brightness[i], t->row_peaks[row]);
        }
    }
}

/* The mean of the bilinear lookup over a texel's cell. */
static float cell_brightness(const environment_tables *t, size_t row, size_t column) {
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

/* Turns the weights in cdf[i].cumulative into a distribution, and returns their sum. */
static double accumulate(pt_cdf_entry *cdf, uint32_t count) {
    double total = 0, sum = 0;
    for (uint32_t i = 0; i < count; i++)
        total += cdf[i].cumulative;
    for (uint32_t i = 0; i < count; i++) {
        double weight = cdf[i].cumulative;
        cdf[i].cumulative = (float)(total > 0 ? sum / total : (double)i / count);
        sum += weight;
    }
    cdf[count].cumulative = 1;
    for (uint32_t i = 0, outcome = 0; i <= count; i++) {
        while (cdf[outcome + 1].cumulative < 1 && (double)cdf[outcome + 1].cumulative * count <= i)
            outcome++;
        cdf[i].guide = outcome;
    }
    return total;
}

/* Only what is brighter than the mean is sampled; scattered rays find the rest well enough (Karlík
 * et al. 2019, "MIS Compensation"). */
static void tabulate_rows(void *context, size_t begin, size_t end) {
    environment_tables *t = context;
    uint32_t width = t->picture->width;
    for (size_t row = begin; row < end; row++) {
        pt_cdf_entry *cdf = t->columns + row * (width + 1);
        for (size_t column = 0; column < width; column++)
            cdf[column].cumulative = pt_max(cell_brightness(t, row, column) - 1.001f * t->mean, 0);
        t->row_sums[row] = accumulate(cdf, width);
    }
}

static bool tabulate(pt_resource *owner, pt_arena *arena, const pt_texture_data *picture,
                     pt_environment *sky, float *excess, pt_error *err) {
    enum { ROWS_AT_A_TIME = 32 };
    size_t width = picture->width, height = picture->height;

    pt_cdf_entry *rows = pt_arena_alloc(arena, height + 1, sizeof *rows, err);
    environment_tables t = {
        .picture = picture,
        .brightness = pt_arena_alloc(arena, width * height, sizeof(float), err),
        .row_peaks = pt_arena_alloc(arena, height, sizeof(float), err),
        .row_sums = pt_arena_alloc(arena, height, sizeof(double), err),
        .columns = pt_arena_alloc(arena, (width + 1) * height, sizeof(pt_cdf_entry), err)};
    if (!rows || !t.brightness || !t.row_peaks || !t.row_sums || !t.columns)
        return false;
    pt_parallel_for(height, ROWS_AT_A_TIME, measure_rows, &t);
    double power = 0, area = 0;
    float peak = 0;
    for (size_t row = 0; row < height; row++) {
        power += t.row_sums[row] * row_area(picture, row);
        area += (double)width * row_area(picture, row);
        peak = pt_max(t.row_peaks[row], peak);
    }
    t.mean = (float)(power / area);
    sky->contrast = t.mean > 0 ? peak / t.mean : 0;
    pt_parallel_for(height, ROWS_AT_A_TIME, tabulate_rows, &t);
    for (size_t row = 0; row < height; row++)
        rows[row].cumulative = (float)(t.row_sums[row] * row_area(picture, row));
    *excess = (float)(accumulate(rows, picture->height) / area * M_PI);
    sky->rows = PT_UPLOAD(owner, rows, height + 1);
    sky->columns = PT_UPLOAD(owner, t.columns, (width + 1) * height);
    sky->width = picture->width;
    sky->height = picture->height;
    return true;
}

bool pt_environment_tabulate(pt_resource *owner, const pt_texture_data *picture,
                             pt_environment *sky, float *power, pt_error *err) {
    pt_arena scratch = {0};
    pt_cache_count_work(owner->cache, PT_WORK_ENVIRONMENT_BUILDS, 1);
    bool done = tabulate(owner, &scratch, picture, sky, power, err);
    pt_arena_free(&scratch);
    return done;
}
