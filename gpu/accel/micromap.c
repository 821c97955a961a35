#include "gpu/accel/micromap.h"

#include "base/parallel.h"
#include "gpu/kernel/geom/flatten.h"
#include "gpu/texels.h"

enum { NOT_OPAQUE, NOT_CLEAR, MOST_BLOCKS = 512 };

typedef struct {
    pt_opacity_table *table;
    pt_cpu_texture texture;
    pt_opacity_rule rule;
} marking;

static uint32_t *sums_at(const pt_opacity_table *table, size_t x, size_t y) {
    return table->sums[y * (table->blocks[0] + 1) + x];
}

static void mark_rows(void *context, size_t begin, size_t end) {
    const marking *m = context;
    const pt_opacity_table *table = m->table;
    for (size_t y = begin << table->shift[1]; y < PT_MIN(end << table->shift[1], table->size[1]);
         y++) {
        for (size_t x = 0; x < table->size[0]; x++) {
            pt_vec4 texel = pt_texture_texel(&m->texture, (int32_t)x, (int32_t)y, 0);
            float alpha = m->rule.in_green ? texel.y : texel.w;
            uint32_t *block =
                sums_at(table, (x >> table->shift[0]) + 1, (y >> table->shift[1]) + 1);
            /* Filtering a value far from 0 to 1 could round by more than the rule's margins. */
            bool ordinary = alpha >= 0 && alpha <= 2;
            block[NOT_OPAQUE] |= !(ordinary && alpha >= m->rule.least_opaque);
            block[NOT_CLEAR] |= !(ordinary && alpha <= m->rule.most_clear);
        }
    }
}

bool pt_opacity_table_make(pt_opacity_table *table, const pt_texture_data *texture,
                           pt_opacity_rule rule, pt_arena *arena, pt_error *err) {
    *table = (pt_opacity_table){.size = {texture->width, texture->height},
                                .sampling = texture->sampling};
    for (size_t axis = 0; axis < 2; axis++) {
        while ((table->size[axis] - 1) >> table->shift[axis] >= MOST_BLOCKS)
            table->shift[axis]++;
        table->blocks[axis] = ((table->size[axis] - 1) >> table->shift[axis]) + 1;
    }
    table->sums = pt_arena_alloc(arena, (size_t)(table->blocks[0] + 1) * (table->blocks[1] + 1),
                                 sizeof *table->sums, err);
    if (!table->sums)
        return false;
    marking m = {
        .table = table, .texture = pt_cpu_texture_of(texture, texture->texels), .rule = rule};
    pt_parallel_for(table->blocks[1], 32, mark_rows, &m);
    for (size_t y = 1; y <= table->blocks[1]; y++)
        for (size_t x = 1; x <= table->blocks[0]; x++)
            for (size_t k = 0; k < 2; k++)
                sums_at(table, x, y)[k] += sums_at(table, x - 1, y)[k] +
                                           sums_at(table, x, y - 1)[k] -
                                           sums_at(table, x - 1, y - 1)[k];
    return true;
}

bool pt_opacity_table_is_opaque(const pt_opacity_table *table) {
    return !sums_at(table, table->blocks[0], table->blocks[1])[NOT_OPAQUE] &&
           table->sampling.wrap[0] != PT_WRAP_BORDER && table->sampling.wrap[1] != PT_WRAP_BORDER;
}

/* A run of blocks along one axis. */
typedef struct {
    uint32_t begin, end;
} run;

/* The runs that hold every texel which a lookup between two coordinates may read. Returns how many
 * there are, or 0 if that cannot be told. */
static size_t runs_for(const pt_opacity_table *table, size_t axis, double low, double high,
                       run runs[2]) {
    int32_t size = (int32_t)table->size[axis];
    uint32_t wrap = table->sampling.wrap[axis];
    /* Half a texel for the filter, and the rest for rounding. */
    double margin = 0.6 + 1e-5 * size * (1 + fmax(fabs(low), fabs(high)));
    low = floor(low * size - margin);
    high = floor(high * size + margin);
    if (!(low > -1e8 && high < 1e8) || (wrap == PT_WRAP_BORDER && (low < 0 || high >= size)))
        return 0;
    int32_t first = pt_texture_wrap_index(wrap, size, (int32_t)low),
            last = pt_texture_wrap_index(wrap, size, (int32_t)high), length = (int32_t)(high - low);
    int32_t ends[2][2] = {{PT_MIN(first, last), PT_MAX(first, last)}};
    size_t count = 1;
    if (wrap != PT_WRAP_CLAMP && length >= size) {
        ends[0][0] = 0;
        ends[0][1] = size - 1;
    } else if (wrap == PT_WRAP_REPEAT && last < first) {
        memcpy(ends, (int32_t[2][2]){{0, last}, {first, size - 1}}, sizeof ends);
        count = 2;
    } else if (wrap == PT_WRAP_MIRROR && ends[0][1] - ends[0][0] < length) { /* It turns back. */
        bool at_start = first + last + 1 == length;
        ends[0][!at_start] = at_start ? 0 : size - 1;
    }
    for (size_t i = 0; i < count; i++)
        runs[i] = (run){.begin = (uint32_t)ends[i][0] >> table->shift[axis],
                        .end = ((uint32_t)ends[i][1] >> table->shift[axis]) + 1};
    return count;
}

/* A triangle in the texture: its corner a, and its edges from there. */
typedef struct {
    double corner[2], edge_u[2], edge_v[2];
    double slack[2]; /* Covers the rounding of UVs that are far larger than their texture's. */
} footprint;

/* The state of the square of barycentric coordinates from (u, v) to (u + size, v + size); or with
 * `half`, of the triangle that is that square's nearer half. */
static uint32_t classify(const pt_opacity_table *table, const footprint *f, double u, double v,
                         double size, bool half) {
    run runs[2][2];
    size_t counts[2];
    for (size_t axis = 0; axis < 2; axis++) {
        double start = f->corner[axis] + u * f->edge_u[axis] + v * f->edge_v[axis];
        double a = size * f->edge_u[axis], b = size * f->edge_v[axis], far = half ? 0 : a + b;
        double low = PT_MIN(PT_MIN(a, b), PT_MIN(far, 0)),
               high = PT_MAX(PT_MAX(a, b), PT_MAX(far, 0));
        counts[axis] = runs_for(table, axis, start + low - f->slack[axis],
                                start + high + f->slack[axis], runs[axis]);
        if (!counts[axis])
            return PT_MICROMAP_UNKNOWN;
    }
    uint32_t found[2] = {0};
    for (const run *y = runs[1]; y < runs[1] + counts[1]; y++)
        for (const run *x = runs[0]; x < runs[0] + counts[0]; x++)
            for (size_t k = 0; k < 2; k++)
                found[k] +=
                    sums_at(table, x->end, y->end)[k] - sums_at(table, x->begin, y->end)[k] -
                    sums_at(table, x->end, y->begin)[k] + sums_at(table, x->begin, y->begin)[k];
    return !found[NOT_OPAQUE]  ? PT_MICROMAP_OPAQUE
           : !found[NOT_CLEAR] ? PT_MICROMAP_CLEAR
                               : PT_MICROMAP_UNKNOWN;
}

static footprint footprint_of(const pt_micromap_params *p, size_t triangle) {
    footprint f = {0};
    for (size_t axis = 0; axis < 2; axis++) {
        const float *row = p->uv_map[axis];
        double at[3];
        for (size_t corner = 0; corner < 3; corner++) {
            size_t vertex = p->indices[3 * triangle + corner];
            double from_u = (double)row[0] * pt_finite_uv(p->uvs, 2 * vertex),
                   from_v = (double)row[1] * pt_finite_uv(p->uvs, 2 * vertex + 1);
            at[corner] = from_u + from_v + row[2];
            f.slack[axis] += 1e-6 * (fabs(from_u) + fabs(from_v));
        }
        f.corner[axis] = at[0];
        f.edge_u[axis] = at[1] - at[0];
        f.edge_v[axis] = at[2] - at[0];
    }
    return f;
}

/* Fills in a square of a triangle's cells, in quarters for as long as it is not of one state. */
static void fill(const pt_micromap_params *p, const footprint *f, uint32_t column, uint32_t row,
                 uint32_t size, uint32_t *states) {
    if (column + row >= p->side)
        return;
    double cell = 1.0 / p->side;
    uint32_t state = classify(p->table, f, column * cell, row * cell, size * cell,
                              column + row + size >= p->side);
    if (state == PT_MICROMAP_UNKNOWN) {
        for (uint32_t i = 0; size > 1 && i < 4; i++)
            fill(p, f, column + i % 2 * size / 2, row + i / 2 * size / 2, size / 2, states);
        return;
    }
    for (uint32_t y = row; y < row + size; y++) {
        for (uint32_t x = column; x < column + size && x + y < p->side; x++) {
            uint32_t index = y * p->side + x;
            states[index / PT_MICROMAP_CELLS_IN_WORD] |= state
                                                         << 2 * (index % PT_MICROMAP_CELLS_IN_WORD);
        }
    }
}

typedef struct {
    const pt_micromap_params *params;
    uint32_t *states;
} building;

static void build_range(void *context, size_t begin, size_t end) {
    const building *b = context;
    size_t words = b->params->side * b->params->side / PT_MICROMAP_CELLS_IN_WORD;
    for (size_t triangle = begin; triangle < end; triangle++) {
        footprint f = footprint_of(b->params, triangle);
        fill(b->params, &f, 0, 0, b->params->side, b->states + triangle * words);
    }
}

void pt_micromap_build(const pt_micromap_params *params, uint32_t *states) {
    pt_parallel_for(params->triangle_count, 256, build_range,
                    &(building){.params = params, .states = states});
}
