#include "daemon/scene/compile.h"

#include "daemon/scene/animation.h"

static bool design_look(pt_design *design, const pt_model *file, pt_named_look *named,
                        pt_error *err) {
    pt_look *look = &named->look;
    pt_texture_source table = pt_texture_from(file, 0, false, PT_CLAMPED);
    const double *domain = table.picture->placement;
    double size = table.data.width;
    for (size_t axis = 0; axis < 3; axis++) {
        double scale = (size - 1) / size / domain[4 * axis];
        pt_set_axis(&look->scale, (unsigned)axis, (float)scale);
        pt_set_axis(&look->start, (unsigned)axis, (float)(0.5 / size - domain[9 + axis] * scale));
    }
    named->table = table.data;
    look->is_3d = table.data.kind == PT_TEXTURE_3D;
    return (look->table = pt_kit_texture(&design->kit, &table, err)) != 0;
}

static bool design_looks(pt_design *design, const pt_source *source, pt_error *err) {
    const cJSON *looks = pt_json_get(source->document, "looks"), *json = NULL;
    pt_named_look *named = design->looks = pt_arena_alloc(
        &design->kit.arena, (size_t)cJSON_GetArraySize(looks) + 1, sizeof *named, err);
    if (!named)
        return false;
    cJSON_ArrayForEach (json, looks) {
        named->key = json->string;
        if (!design_look(design, pt_source_picture(source, pt_json_string(json, "file", "")),
                         named++, err))
            return false;
    }
    return true;
}

bool pt_design_make(pt_design *design, const pt_source *source, pt_error *err) {
    if (!pt_design_materials(design, source, err) || !pt_design_layout(design, source, err) ||
        !pt_design_environment(design, source, err) || !pt_design_media(design, source, err) ||
        !design_looks(design, source, err))
        return false;
    pt_kernel_scene *kernel = &design->kernel;
    kernel->interior_count = PT_ITEM_COUNT(design->interiors, pt_medium_coefficients);
    kernel->features |= kernel->interior_count > 2 ? PT_FEATURE_MEDIUM_STACK : 0;
    kernel->interiors = PT_UPLOAD(&design->kit, PT_ITEMS(design->interiors, pt_medium_coefficients),
                                  kernel->interior_count);
    kernel->materials = PT_UPLOAD(&design->kit, design->materials,
                                  PT_ITEM_COUNT(source->materials, pt_source_material));
    return !design->kit.resident.failed;
}

void pt_design_free(pt_design *design) {
    pt_buffer_free(&design->interiors);
    pt_map_free(&design->interior_numbers);
    pt_kit_free(&design->kit);
}

uint32_t pt_motion_step_count(const pt_timing *timing) {
    return !timing->timed          ? 1
           : timing->shutter > 0   ? PT_MAX_MOTION_STEPS
           : timing->interval != 0 ? PT_STEP_NEXT_FRAME + 1
                                   : 1;
}

double pt_motion_step_time(const pt_timing *timing, uint32_t key) {
    if (key < PT_STEP_SHUTTER)
        return key == PT_STEP_NOW ? timing->time : timing->time + timing->interval;
    return timing->time +
           timing->shutter * ((double)(key - PT_STEP_SHUTTER) / PT_SHUTTER_STEPS - 0.5);
}

static bool find_worlds(pt_posing *p, pt_error *err) {
    for (uint32_t key = 0; p->timing->timed && key < p->key_count; key++) {
        if (!(p->worlds[key] =
                  pt_arena_alloc(&p->scratch, PT_ITEM_COUNT(p->source->objects, pt_source_object),
                                 sizeof(pt_transform), err)))
            return false;
        pt_worlds_at(p->source, pt_motion_step_time(p->timing, key), p->worlds[key]);
    }
    return true;
}

static bool list_spans(pt_posing *p, pt_error *err) {
    const pt_design *design = p->design;
    if (!(p->spans = pt_arena_alloc(&p->scratch, design->span_count, sizeof *p->spans, err)))
        return false;
    for (const pt_placement *at = design->placements;
         at < design->placements + design->placement_count; at++)
        for (uint32_t part = 0; part < at->strip_count; part++)
            p->spans[at->first_span + part] =
                (pt_span){at->strips[part].first_id, PT_NONE,
                          pt_object_at(p->source, at->object)->id, at->object};
    return true;
}

bool pt_pose_make(pt_pose *pose, const pt_design *design, const pt_source *source,
                  const pt_timing *timing, const pt_pose *base, pt_error *err) {
    pt_posing p = {pose, design, source, timing, pt_motion_step_count(timing)};
    pose->kernel = design->kernel;
    pose->kernel.features |= p.key_count == PT_MAX_MOTION_STEPS ? PT_FEATURE_MOTION : 0;
    bool done = find_worlds(&p, err) && list_spans(&p, err) && pt_pose_copies(&p, base, err) &&
                pt_pose_instances(&p, base, err) && pt_pose_lights(&p, err) &&
                pt_pose_suns(&p, err) && pt_pose_media(&p, err);
    if (design->has_smooth_meshes && (source->lights.size || pose->kernel.sun_count))
        pose->kernel.features |= PT_FEATURE_RICH;
    if (done)
        pose->kernel.spans = PT_UPLOAD(&pose->kit, p.spans, design->span_count);
    pt_arena_free(&p.scratch);
    return done && !pose->kit.resident.failed;
}

void pt_pose_free(pt_pose *pose) {
    pt_bvh_free(&pose->top);
    pt_kit_free(&pose->kit);
}
