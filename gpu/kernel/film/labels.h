/* The masks of all labels at once. One kernel lists the labels along the ray through each pixel's
 * centre. A second compares each pixel's list with that of the pixel above, and reports where masks
 * begin and end. So the host gets only the masks' outlines, however many labels there are. */
#pragma once

#include "gpu/kernel/film/passes.h"

/* The lists are interleaved, so that neighbouring threads read neighbouring words. */
PT_KERNEL_FN uint32_t *pt_label_list_word(const pt_label_lists *lists, size_t pixel,
                                          uint32_t word) {
    return &lists->words[(size_t)word * lists->pixel_count + pixel];
}

PT_KERNEL_FN bool pt_label_list_has(const pt_label_lists *lists, size_t pixel, uint32_t count,
                                    uint32_t label) {
    for (uint32_t i = 0; i < count && i < lists->room; i++)
        if (*pt_label_list_word(lists, pixel, PT_LABEL_LIST_LABELS + i) == label)
            return true;
    return false;
}

/* Returns the list's new count. */
PT_KERNEL_FN uint32_t pt_label_list_add(const pt_label_lists *lists, size_t pixel, uint32_t count,
                                        uint32_t label) {
    if (label == PT_NONE || pt_label_list_has(lists, pixel, count, label))
        return count;
    if (count < lists->room)
        *pt_label_list_word(lists, pixel, PT_LABEL_LIST_LABELS + count) = label;
    return count + 1;
}

/* PT_NONE for an object without a label, and for a face that only bounds a medium. */
PT_KERNEL_FN uint32_t pt_hit_label(const pt_label_trace_params *params, const pt_hit *hit) {
    const pt_kernel_scene *scene = &params->scene;
    const pt_primitive *primitive =
        PT_TREE(scene, hit->instance, PT_FEATURE_ALL, primitives) + hit->primitive;
    const pt_kernel_submesh *submesh = pt_instance_submeshes(scene, hit->instance, PT_FEATURE_ALL) +
                                       pt_primitive_word(primitive, PT_WORD_SUBMESH);
    const pt_material *material = &scene->materials[PT_FETCH_WORD(&submesh->material)];
    if (PT_FETCH_WORD(&material->alpha.flags) & PT_ALPHA_MEDIUM_BOUNDARY)
        return PT_NONE;
    return PT_FETCH_WORD(&params->objects[PT_FETCH_WORD(&submesh->object)].label);
}

/* Adds the label of every hit on the ray, in one traversal: a hit is noted and then forgotten, so
 * that it hides nothing. Returns the list's count. */
PT_KERNEL_FN uint32_t pt_label_all_hits(const pt_label_trace_params *params, size_t pixel,
                                        pt_ray ray, float alpha_threshold) {
    const uint32_t features = PT_FEATURE_ALL | PT_WITH_RAY_FILTER;
    const pt_kernel_scene *scene = &params->scene;
    pt_ray_filter filter = {.alpha_threshold = alpha_threshold};
    pt_bvh_stack stack;
    pt_bvh_traversal t;
    pt_bvh_begin(scene, &t, ray);
    t.filter = filter;
    uint32_t count = 0;
    do {
        if (!t.primitives.pending)
            pt_bvh_step_node(scene, &t, &stack, features);
        while (t.primitives.pending) {
            pt_bvh_step_primitive(scene, &t, &stack, features);
            if (t.hit.primitive != PT_NONE)
                count =
                    pt_label_list_add(&params->lists, pixel, count, pt_hit_label(params, &t.hit));
            t.hit.primitive = PT_NONE;
            t.hit.distance = ray.distance;
        }
    } while (count <= params->lists.room && pt_bvh_pop(scene, &t, &stack, features));
    return count;
}

/* Fills in one pixel's list. Its visible label is of the very hit that the id passes show. */
PT_KERNEL_FN void pt_label_trace_kernel(const pt_label_trace_params *params, size_t item) {
    const pt_kernel_settings *settings = &params->settings;
    const pt_label_lists *lists = &params->lists;
    const pt_rectangle *region = &params->region;
    int32_t x = params->left + (int32_t)(lists->first_column + (uint32_t)item / lists->height),
            y = params->top + (int32_t)((uint32_t)item % lists->height);
    /* A pixel beyond the picture is reached by an offset from the picture's first. */
    bool in_picture = (uint32_t)x < settings->width && (uint32_t)y < settings->height;
    pt_ray ray = pt_camera_ray_through(
        settings, in_picture ? (uint32_t)y * settings->width + (uint32_t)x : 0,
        in_picture ? pt_splat(0.0f) : pt_v3((float)x, (float)y, 0.0f), pt_splat(0.0f), PT_STEP_NOW);
    float alpha_threshold = pt_max(params->alpha_threshold, 1e-30f);
    pt_camera_clip_ray(&params->scene, &settings->camera, alpha_threshold, &ray);
    uint32_t visible = PT_NONE;
    if ((uint32_t)x - region->left < region->width && (uint32_t)y - region->top < region->height) {
        pt_surface surface;
        pt_hit hit = pt_trace_visible_surface(&params->scene, &ray, alpha_threshold, &surface);
        if (hit.primitive != PT_NONE)
            visible = pt_hit_label(params, &hit);
    }
    *pt_label_list_word(lists, item, PT_LABEL_LIST_VISIBLE) = visible;
    *pt_label_list_word(lists, item, PT_LABEL_LIST_COUNT) =
        lists->room ? pt_label_all_hits(params, item, ray, alpha_threshold) : 0;
}

PT_KERNEL_FN void pt_label_report_edge(const pt_label_edges_params *params, pt_mask_edge edge,
                                       uint32_t label, bool is_amodal) {
    if (label == PT_NONE)
        return;
    edge.mask = PT_MASK_OF(label, is_amodal);
    uint32_t place = PT_ATOMIC_INCREMENT(&params->found->count);
    if (place < params->edge_room)
        ((pt_mask_edge *)(params->found + 1))[place] = edge;
}

/* Reports the masks that have one, but not both, of a pixel and the pixel above it. */
PT_KERNEL_FN void pt_label_edges_kernel(const pt_label_edges_params *params, size_t item) {
    const pt_label_lists *lists = &params->lists;
    uint32_t column = (uint32_t)item / (lists->height + 1),
             row = (uint32_t)item - column * (lists->height + 1);
    pt_mask_edge edge = {.column = lists->first_column + column, .row = row};
    size_t below = (size_t)column * lists->height + row;
    const size_t pixels[2] = {below - 1, below};
    uint32_t visible[2], counts[2];
    PT_UNROLL
    for (int side = 0; side < 2; side++) {
        bool exists = side ? row < lists->height : row > 0;
        visible[side] =
            exists ? *pt_label_list_word(lists, pixels[side], PT_LABEL_LIST_VISIBLE) : PT_NONE;
        counts[side] = exists ? *pt_label_list_word(lists, pixels[side], PT_LABEL_LIST_COUNT) : 0;
    }
    if (counts[0] > lists->room || counts[1] > lists->room) {
        PT_ATOMIC_MAX(&params->found->lists_overflow, 1u);
        return;
    }
    PT_UNROLL
    for (int side = 0; side < 2; side++) {
        if (visible[0] != visible[1])
            pt_label_report_edge(params, edge, visible[side], false);
        for (uint32_t i = 0; i < counts[side]; i++) {
            uint32_t label = *pt_label_list_word(lists, pixels[side], PT_LABEL_LIST_LABELS + i);
            if (!pt_label_list_has(lists, pixels[1 - side], counts[1 - side], label))
                pt_label_report_edge(params, edge, label, true);
        }
    }
}
