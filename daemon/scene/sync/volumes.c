/* A scene's media as volumes on the device: their grids, and their places. */
#include "daemon/scene/sync/steps.h"

#include "base/parallel.h"
#include "daemon/scene/sync/textures.h"

/* Delta tracking takes a step for each unit of optical depth at the grid's peak, so this bounds the
 * time that one ray can take. */
static const double MOST_OPTICAL_DEPTH = 1e5;

/* For each cell of a coarse grid, the most that a filtered lookup can give in it. */
typedef struct {
    pt_resource resource;
    const float *resident;
    uint32_t cells[3];
    float largest;
} majorant_grid;

typedef struct {
    const pt_image_data *grid;
    const uint32_t *cells;
    float *values;
} majorant_loop;

static void measure_cells(void *context, size_t begin, size_t end) {
    const majorant_loop *loop = context;
    const pt_image_data *grid = loop->grid;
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

static bool make_majorants(void *resource, const void *params, pt_error *err) {
    enum { VOXELS_ACROSS_A_CELL = 8 };
    const pt_image_data *grid = params;
    majorant_grid *made = resource;
    const uint32_t size[3] = {grid->width, grid->height, grid->depth};
    size_t count = 1;
    for (int axis = 0; axis < 3; axis++) {
        made->cells[axis] = (size[axis] + VOXELS_ACROSS_A_CELL - 1) / VOXELS_ACROSS_A_CELL;
        count *= made->cells[axis];
    }
    pt_arena scratch = {0};
    majorant_loop loop = {.grid = grid,
                          .cells = made->cells,
                          .values = pt_arena_alloc(&scratch, count, sizeof(float), err)};
    if (!loop.values)
        return false;
    pt_parallel_for(count, 256, measure_cells, &loop);
    for (size_t i = 0; i < count; i++)
        made->largest = pt_max(loop.values[i], made->largest);
    made->resident = PT_UPLOAD(&made->resource, loop.values, count);
    pt_arena_free(&scratch);
    return true;
}

static bool add_grid(pt_resource *user, const pt_model *file, pt_volume_data *volume,
                     pt_error *err) {
    pt_texture_source grid = pt_texture_from(file, 0, false, PT_CLAMPED);
    pt_digester digester;
    pt_digester_begin(&digester, "majorants");
    pt_digester_add_texture(&digester, &grid);
    const majorant_grid *found = pt_resource_obtain(
        user, &digester,
        (pt_resource_maker){.size = sizeof *found, .make = make_majorants, .params = grid.picture},
        err);
    if (!found)
        return false;
    const double *m = grid.picture->placement;
    volume->from_unit = (pt_transform){
        {m[0], m[1], m[2]}, {m[3], m[4], m[5]}, {m[6], m[7], m[8]}, {m[9], m[10], m[11]}};
    volume->peak = found->largest;
    volume->kernel.majorants = found->resident;
    memcpy(volume->kernel.cells, found->cells, sizeof found->cells);
    volume->kernel.grid = pt_texture_obtain(user, &grid, err);
    return volume->kernel.grid != 0;
}

static bool add_ramp(pt_resource *owner, const pt_scene_medium *medium, pt_volume_data *volume,
                     pt_error *err) {
    enum { MOST_COLORS = 4096 };
    uint32_t count = medium->ramp_count;
    if (!medium->grid || count < 1 || count > MOST_COLORS)
        return pt_fail(err, PT_E_INVALID_PARAMS, "ramp: it needs a grid, and 1 to %d colours",
                       MOST_COLORS);
    volume->kernel.ramp_start = pt_table_coordinate(0, (float)count);
    volume->kernel.ramp_scale = (1 - 1 / (float)count) / pt_max(volume->peak, 1e-30f);
    pt_texture_data ramp = {.texels = medium->ramp,
                            .kind = PT_TEXTURE_1D,
                            .width = count,
                            .height = 1,
                            .depth = 1,
                            .format = PT_TEXELS_FLOATS,
                            .sampling = PT_CLAMPED};
    volume->kernel.ramp = pt_upload_texture(&owner->device, &ramp, err);
    return volume->kernel.ramp != 0;
}

static pt_transform from_unit_cube(pt_point low, pt_point high) {
    return (pt_transform){
        {high.x - low.x, 0, 0}, {0, high.y - low.y, 0}, {0, 0, high.z - low.z}, low};
}

static bool sync_volume(pt_resource *user, const pt_scene_medium *medium, pt_volume_data *volume,
                        pt_error *err) {
    *volume = (pt_volume_data){.kernel = {.albedo = medium->albedo,
                                          .density = medium->density,
                                          .anisotropy = medium->anisotropy},
                               .fills_scene = !medium->grid && !medium->has_bounds};
    if ((medium->grid && !add_grid(user, medium->grid, volume, err)) ||
        (medium->ramp && !add_ramp(user, medium, volume, err)))
        return false;
    if (!medium->has_bounds)
        return true;
    pt_transform *box = &volume->from_unit;
    *box = from_unit_cube(medium->low, medium->high);
    return fmin(box->x.x, fmin(box->y.y, box->z.z)) > 0 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "bounds: max must be above min on each axis");
}

bool pt_sync_volumes(pt_device_scene *scene, const pt_graph *graph, pt_error *err) {
    pt_volume_data *data =
        pt_arena_alloc(&scene->resource.host, graph->medium_count, sizeof *data, err);
    scene->volumes = data;
    for (uint32_t i = 0; data && i < graph->medium_count; i++)
        if (!sync_volume(&scene->resource, graph->media[i].medium, &data[i], err))
            return pt_fail_in(err, "media.%s", graph->media[i].medium->element.key);
    return data != NULL;
}

/* From the unit cube to the world. The scene's bounds are grown a little, as they may be flat. */
static pt_transform place_volume(const pt_posing *p, uint32_t number) {
    const pt_volume_data *volume = &p->scene->volumes[number];
    pt_transform parent = pt_posed_parent(p, p->graph->media[number].parent, PT_STEP_NOW);
    pt_box box = pt_box_grown(p->pose->bounds, 1e-3f * pt_largest(pt_box_size(p->pose->bounds)));
    return volume->fills_scene ? from_unit_cube(pt_widen(box.low), pt_widen(box.high))
                               : pt_transform_compose(&parent, &volume->from_unit);
}

static void include_in_bounds(const pt_posing *p) {
    pt_box *bounds = &p->pose->bounds;
    for (uint32_t i = 0; i < p->graph->medium_count; i++) {
        pt_transform place = place_volume(p, i);
        for (int corner = 0; corner < 8 && !p->scene->volumes[i].fills_scene; corner++)
            *bounds = pt_box_with(
                *bounds, pt_narrow(pt_transform_point(
                             &place, (pt_point){corner & 1, corner >> 1 & 1, corner >> 2})));
    }
    if (pt_box_is_empty(*bounds))
        *bounds = (pt_box){{0, 0, 0}, {0, 0, 0}};
}

bool pt_pose_volumes(const pt_posing *p, pt_error *err) {
    uint32_t count = p->graph->medium_count;
    pt_kernel_scene *scene = &p->pose->kernel;
    pt_volume *placed = pt_arena_alloc(p->scratch, count, sizeof *placed, err);
    if (!placed)
        return false;
    if (!p->timing->timed)
        include_in_bounds(p);
    for (uint32_t i = 0; i < count; i++) {
        const pt_volume_data *volume = &p->scene->volumes[i];
        const char *key = p->graph->media[i].medium->element.key;
        pt_transform place = place_volume(p, i), inverse;
        double span =
            pt_point_length(place.x) + pt_point_length(place.y) + pt_point_length(place.z);
        if (!(pt_point_length(place.origin) + span <= 16 * PT_MAX_COORDINATE))
            return pt_fail(err, PT_E_INVALID_PARAMS, "media.%.200s: it is too far from the origin",
                           key);
        if (volume->peak * span * volume->kernel.density > MOST_OPTICAL_DEPTH)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "media.%.200s.density: it may be at most %g for this grid and box", key,
                           MOST_OPTICAL_DEPTH / (volume->peak * span));
        if (!(volume->kernel.density > 0) || !pt_transform_invert_any(&place, &inverse))
            continue;
        placed[scene->volume_count] = volume->kernel;
        placed[scene->volume_count++].to_unit = pt_transform_narrow(&inverse);
    }
    scene->volumes = PT_UPLOAD(&p->pose->resource, placed, scene->volume_count);
    scene->features |=
        count ? PT_FEATURE_MEDIA | PT_FEATURE_MEDIUM_STACK | PT_FEATURE_MATERIALS : 0;
    return true;
}
