/* The document's media: their grids, and their places. */
#include "daemon/scene/compile.h"

#include "base/parallel.h"

/* A walk takes a step for each unit of optical depth at the grid's peak. */
static const double MOST_OPTICAL_DEPTH = 1e5;

/* The most that a filtered lookup gives in each cell of a coarse grid. */
typedef struct {
    const float *resident;
    uint32_t cells[3];
    float largest;
} peaks;

typedef struct {
    const pt_picture *grid;
    const uint32_t *cells;
    float *values;
} peak_loop;

static void measure_cells(void *context, size_t begin, size_t end) {
    const peak_loop *loop = context;
    const pt_picture *grid = loop->grid;
    const uint32_t *cells = loop->cells, size[3] = {grid->width, grid->height, grid->depth};
    for (size_t i = begin; i < end; i++) {
        const size_t cell[3] = {i % cells[0], i / cells[0] % cells[1], i / cells[0] / cells[1]};
        size_t first[3], last[3];
        for (int axis = 0; axis < 3; axis++) {
            double voxels = (double)size[axis] / cells[axis];
            first[axis] = (size_t)fmax((double)cell[axis] * voxels - 0.6, 0);
            last[axis] = (size_t)fmin((double)(cell[axis] + 1) * voxels + 0.6, size[axis] - 1);
        }
        for (size_t z = first[2]; z <= last[2]; z++)
            for (size_t y = first[1]; y <= last[1]; y++)
                for (size_t x = first[0]; x <= last[0]; x++)
                    loop->values[i] =
                        pt_max(((const float *)grid->texels)[(z * size[1] + y) * size[0] + x],
                               loop->values[i]);
    }
}

static bool make_peaks(pt_kit *kit, void *piece, const void *context, pt_error *err) {
    enum { VOXELS_ACROSS_A_CELL = 8 };
    const pt_picture *grid = context;
    peaks *p = piece;
    const uint32_t size[3] = {grid->width, grid->height, grid->depth};
    size_t count = 1;
    for (int axis = 0; axis < 3; axis++)
        count *= p->cells[axis] = (size[axis] + VOXELS_ACROSS_A_CELL - 1) / VOXELS_ACROSS_A_CELL;
    peak_loop loop = {grid, p->cells, pt_arena_alloc(&kit->arena, count, sizeof(float), err)};
    if (!loop.values)
        return false;
    pt_parallel_for(count, 256, measure_cells, &loop);
    for (size_t i = 0; i < count; i++)
        p->largest = pt_max(loop.values[i], p->largest);
    p->resident = PT_UPLOAD(kit, loop.values, count);
    return true;
}

static bool add_grid(pt_design *design, const pt_model *file, pt_fog *fog, pt_error *err) {
    pt_texture_source grid = pt_texture_from(file, 0, false, PT_CLAMPED);
    pt_recipe recipe;
    pt_recipe_begin(&recipe, "peaks");
    pt_recipe_add_texture(&recipe, &grid);
    const peaks *p = pt_kit_piece(&design->kit, &recipe, sizeof *p, make_peaks, grid.picture, err);
    if (!p)
        return false;
    const double *m = grid.picture->placement;
    fog->from_unit = (pt_transform){
        {m[0], m[1], m[2]}, {m[3], m[4], m[5]}, {m[6], m[7], m[8]}, {m[9], m[10], m[11]}};
    fog->peak = p->largest;
    fog->kernel.peaks = p->resident;
    memcpy(fog->kernel.cells, p->cells, sizeof p->cells);
    return (fog->kernel.grid = pt_kit_texture(&design->kit, &grid, err)) != 0;
}

static bool add_ramp(pt_design *design, const cJSON *colors, pt_fog *fog, pt_error *err) {
    enum { MOST_COLORS = 4096 };
    uint32_t count = (uint32_t)cJSON_GetArraySize(colors), i = 0;
    if (!fog->kernel.grid || count < 1 || count > MOST_COLORS)
        return pt_fail(err, PT_E_INVALID_PARAMS, "ramp: it needs a grid, and 1 to %d colours",
                       MOST_COLORS);
    pt_vec4 *texels = pt_arena_alloc(&design->kit.arena, count, sizeof *texels, err);
    if (!texels)
        return false;
    for (const cJSON *color = colors->child; color; color = color->next, i++) {
        float rgb[3];
        pt_json_floats(color, rgb, 3);
        texels[i] = pt_v4(rgb[0], rgb[1], rgb[2], 1);
    }
    fog->kernel.ramp_start = pt_table_coordinate(0, (float)count);
    fog->kernel.ramp_scale = (1 - 1 / (float)count) / pt_max(fog->peak, 1e-30f);
    return (fog->kernel.ramp =
                pt_upload_texture(&design->kit.resident,
                                  &(pt_texture_data){texels, PT_TEXTURE_1D, count, 1, 1,
                                                     PT_TEXELS_FLOATS, PT_CLAMPED},
                                  err)) != 0;
}

static pt_transform from_unit_cube(pt_point low, pt_point high) {
    return (pt_transform){
        {high.x - low.x, 0, 0}, {0, high.y - low.y, 0}, {0, 0, high.z - low.z}, low};
}

static bool design_fog(pt_design *design, const pt_source *source, const cJSON *json, pt_fog *fog,
                       pt_error *err) {
    const pt_model *file = pt_source_picture(source, pt_json_string(json, "file", ""));
    const cJSON *bounds = pt_json_get(json, "bounds"), *ramp = pt_json_get(json, "ramp");
    *fog = (pt_fog){.kernel = {.albedo = pt_narrow(pt_json_point(json, "albedo", 1)),
                               .density = (float)pt_json_number(json, "density", 1),
                               .anisotropy = (float)pt_json_number(json, "anisotropy", 0)},
                    .fills_scene = !file && !bounds};
    if ((file && !add_grid(design, file, fog, err)) || (ramp && !add_ramp(design, ramp, fog, err)))
        return false;
    if (bounds)
        fog->from_unit =
            from_unit_cube(pt_json_point(bounds, "min", 0), pt_json_point(bounds, "max", 0));
    return !bounds || fmin(fog->from_unit.x.x, fmin(fog->from_unit.y.y, fog->from_unit.z.z)) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "bounds: max must be above min on each axis");
}

bool pt_design_media(pt_design *design, const pt_source *source, pt_error *err) {
    uint32_t count = PT_ITEM_COUNT(source->media, pt_source_fixture);
    if (!(design->fogs = pt_arena_alloc(&design->kit.arena, count, sizeof *design->fogs, err)))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        const cJSON *json = PT_ITEMS(source->media, pt_source_fixture)[i].json;
        if (!design_fog(design, source, json, &design->fogs[i], err))
            return pt_fail_in(err, "media.%s", json->string);
    }
    design->kernel.features |=
        count ? PT_FEATURE_MEDIA | PT_FEATURE_MEDIUM_STACK | PT_FEATURE_MATERIALS : 0;
    return true;
}

/* From the unit cube to the world. The scene's bounds are grown a little, as they may be flat. */
static pt_transform place_fog(const pt_posing *p, uint32_t number) {
    const pt_fog *fog = &p->design->fogs[number];
    pt_transform parent =
        pt_posed(p, PT_ITEMS(p->source->media, pt_source_fixture)[number].parent, PT_STEP_NOW);
    pt_box box = pt_box_grown(p->pose->bounds, 1e-3f * pt_largest(pt_box_size(p->pose->bounds)));
    return fog->fills_scene ? from_unit_cube(pt_widen(box.low), pt_widen(box.high))
                            : pt_transform_compose(&parent, &fog->from_unit);
}

static void include_in_bounds(pt_posing *p, uint32_t count) {
    pt_box *bounds = &p->pose->bounds;
    for (uint32_t i = 0; i < count; i++) {
        pt_transform place = place_fog(p, i);
        for (int corner = 0; corner < 8 && !p->design->fogs[i].fills_scene; corner++)
            *bounds = pt_box_with(
                *bounds, pt_narrow(pt_transform_point(
                             &place, (pt_point){corner & 1, corner >> 1 & 1, corner >> 2})));
    }
    if (pt_box_is_empty(*bounds))
        *bounds = (pt_box){{0, 0, 0}, {0, 0, 0}};
}

bool pt_pose_media(pt_posing *p, pt_error *err) {
    uint32_t count = PT_ITEM_COUNT(p->source->media, pt_source_fixture);
    pt_kernel_scene *scene = &p->pose->kernel;
    pt_medium *media = pt_arena_alloc(&p->scratch, count, sizeof *media, err);
    if (!media)
        return false;
    if (!p->timing->timed)
        include_in_bounds(p, count);
    for (uint32_t i = 0; i < count; i++) {
        const pt_fog *fog = &p->design->fogs[i];
        const char *key = PT_ITEMS(p->source->media, pt_source_fixture)[i].json->string;
        pt_transform place = place_fog(p, i), inverse;
        double span =
            pt_point_length(place.x) + pt_point_length(place.y) + pt_point_length(place.z);
        if (!(pt_point_length(place.origin) + span <= 16 * PT_MAX_COORDINATE))
            return pt_fail(err, PT_E_INVALID_PARAMS, "media.%.200s: it is too far from the origin",
                           key);
        if (fog->peak * span * fog->kernel.density > MOST_OPTICAL_DEPTH)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "media.%.200s.density: it may be at most %g for this grid and box", key,
                           MOST_OPTICAL_DEPTH / (fog->peak * span));
        if (!(fog->kernel.density > 0) || !pt_transform_invert_any(&place, &inverse))
            continue;
        media[scene->medium_count] = fog->kernel;
        media[scene->medium_count++].to_unit = pt_transform_narrow(&inverse);
    }
    scene->media = PT_UPLOAD(&p->pose->kit, media, scene->medium_count);
    return true;
}
