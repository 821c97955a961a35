#include "daemon/scheduler/frame_labels.h"

bool pt_frame_labels_prepare(pt_frame_labels *labels, const pt_pose *pose,
                             const pt_settings *settings, pt_error *err) {
    if (labels->resident.device)
        return true;
    labels->resident = (pt_allocations){.device = pt_cache_device(pose->resource.cache),
                                        .is_outside_budget = true};
    pt_timing timing = pt_settings_timing(settings);
    if (!pt_label_set_create(&labels->set, pose->graph, &timing, labels->spec.kinds != 0, err))
        return false;
    labels->objects = pt_upload(&labels->resident, labels->set.objects,
                                pose->graph->object_count * sizeof *labels->objects, err);
    return !labels->resident.failed;
}

bool pt_frame_labels_step(pt_frame_labels *labels, const pt_settings *settings, const pt_film *film,
                          const pt_pose *pose, const pt_kernel_settings *kernel_settings,
                          pt_error *err) {
    if (!labels->set.count || !(labels->spec.kinds & (PT_LABELS_VISIBLE | PT_LABELS_AMODAL))) {
        labels->progress.is_done = true;
        return true;
    }
    pt_rectangle region = pt_settings_region(settings);
    bool is_amodal = labels->spec.kinds & PT_LABELS_AMODAL;
    /* A panorama has no edge to look beyond. */
    if (is_amodal && kernel_settings->camera.projection != PT_PANORAMIC) {
        labels->margin_x = (uint32_t)ceil(labels->spec.amodal_margin * region.width);
        labels->margin_y = (uint32_t)ceil(labels->spec.amodal_margin * region.height);
    }
    pt_label_job job = {.film = film,
                        .scene = &pose->kernel,
                        .settings = kernel_settings,
                        .objects = labels->objects,
                        .label_count = labels->set.count,
                        .region = region,
                        .margin_x = labels->margin_x,
                        .margin_y = labels->margin_y,
                        .is_amodal = is_amodal,
                        .alpha_threshold = (float)settings->alpha_threshold};
    labels->rays = (uint64_t)region.width * region.height;
    if (is_amodal)
        labels->rays +=
            (uint64_t)(region.width + 2 * job.margin_x) * (region.height + 2 * job.margin_y);
    return pt_film_label_step(&job, &labels->progress, err);
}

void pt_frame_labels_free(pt_frame_labels *labels) {
    if (labels->resident.device)
        pt_allocations_free(&labels->resident);
    pt_arena_free(&labels->set.arena);
    pt_buffer_free(&labels->progress.edges);
    *labels = (pt_frame_labels){.spec = labels->spec};
}
