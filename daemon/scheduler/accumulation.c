/* An accumulation's own state: its creation, its pose, its progress and its destruction. */
#include "daemon/scheduler/scheduler_state.h"

#include "base/log.h"

#include <stdlib.h>

const pt_pose *pt_accumulation_pose(const pt_accumulation *a) {
    /* Until the stage says otherwise, a worker may be writing the pose. */
    return a->stage == PT_POSED && a->pose ? a->pose : a->scene->scene->device->rest;
}

pt_accumulation *pt_accumulation_create(pt_scheduler *s, pt_shared_scene *scene,
                                        const pt_shot *shot, const pt_settings *settings,
                                        pt_error *err) {
    if (!pt_settings_check_camera(settings, &shot->camera, err))
        return NULL;
    pt_accumulation *a = pt_alloc(1, sizeof *a, err);
    if (!a)
        return NULL;
    bool on_gpu = strcmp(pt_device_describe(s->device)->backend, "cuda") == 0;
    pt_rectangle area = pt_settings_film_shape(settings, false).area;
    *a = (pt_accumulation){.scheduler = s,
                           .scene = pt_scene_retain(scene),
                           .shot = *shot,
                           .settings = *settings,
                           .timing = pt_settings_timing(settings),
                           .active_pixels = area.width * area.height,
                           .max_slice_samples = on_gpu ? 1 << 22 : 1 << 13};
    a->max_slice_samples /= pt_accumulation_worst_cost(a);
    a->stage = pt_scene_moves(scene->scene, &a->timing) ? PT_UNPOSED : PT_POSED;
    pt_list_init(&a->readbacks);
    pt_list_append(&s->accumulations, &a->link);
    return a;
}

double pt_accumulation_worst_cost(const pt_accumulation *a) {
    if (!pt_scene_suits_light_tracing(&pt_accumulation_pose(a)->kernel, a->settings.light_tracing))
        return 1;
    pt_rectangle region = pt_settings_region(&a->settings), whole = pt_settings_whole(&a->settings);
    return (double)whole.width * whole.height / region.width / region.height;
}

static uint32_t picture_count(const pt_accumulation *a) {
    return PT_MAX(PT_ITEM_COUNT(a->pictures, pt_kernel_settings), 1);
}

void pt_accumulation_share_film(pt_accumulation *a, pt_buffer *pictures) {
    a->pictures = *pictures;
    *pictures = (pt_buffer){0};
    a->active_pixels *= picture_count(a);
}

pt_film_shape pt_accumulation_shape(const pt_accumulation *a) {
    pt_film_shape shape = pt_settings_film_shape(&a->settings, a->scene->scene->catches_shadows);
    if (a->pictures.size) {
        shape.pictures = PT_ITEMS(a->pictures, pt_kernel_settings);
        shape.picture_count = picture_count(a);
        shape.height = shape.area.height = shape.height * shape.picture_count;
    }
    return shape;
}

void pt_accumulation_resume(pt_accumulation *a, pt_accumulated_samples *progress) {
    a->film = progress->film;
    a->active_pixels = pt_film_active_pixels(a->film);
    a->spp = progress->spp;
    a->rays = progress->rays;
    a->seconds = progress->seconds;
    a->provenance.mixed = progress->mixed;
    progress->film = NULL;
}

void pt_accumulation_blame_if_lost(pt_accumulation *a) {
    if (!a->scheduler->loss_is_blamed && pt_device_is_lost(a->scheduler->device))
        a->scheduler->loss_is_blamed = a->broke_device = true;
}

void pt_accumulation_fail(pt_accumulation *a, const pt_error *err) {
    pt_accumulation_blame_if_lost(a);
    a->error = *err;
    pt_log(PT_LOG_WARNING, "rendering failed: %s", err->message);
    pt_accumulation_fail_readbacks(a, err);
}

pt_frame pt_accumulation_frame(const pt_accumulation *a) {
    pt_retain(a->provenance.camera_keys.owner);
    return (pt_frame){.spp = a->spp,
                      .more_pictures = picture_count(a) - 1,
                      .epoch = a->epoch,
                      .revision = a->revision,
                      .rays = a->rays,
                      .seconds = a->seconds,
                      .done = pt_accumulation_is_done(a),
                      .camera = a->shot.camera,
                      .settings = a->settings,
                      .scene = pt_scene_retain(a->scene),
                      .provenance = a->provenance};
}

bool pt_accumulation_is_done(const pt_accumulation *a) {
    bool out_of_time = a->settings.time_limit > 0 && a->seconds >= a->settings.time_limit;
    return a->spp >= a->settings.spp || !a->active_pixels ||
           (out_of_time && a->spp > 0 && !a->iteration_samples);
}

double pt_accumulation_seconds_left(const pt_accumulation *a) {
    if (pt_accumulation_is_done(a))
        return 0;
    if (a->samples_per_second <= 0)
        return -1;
    double samples = (double)(a->settings.spp - a->spp) * a->active_pixels -
                     (double)a->iteration_pixel * a->iteration_samples;
    double left = samples / a->samples_per_second;
    return a->settings.time_limit > 0 ? fmin(left, fmax(a->settings.time_limit - a->seconds, 0))
                                      : left;
}

static void destroy_film(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    pt_film_destroy(a->film);
    pt_release(a->pose);
}

static void free_accumulation(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    pt_disposals *disposals = a->scene->disposals;
    pt_release(a->provenance.camera_keys.owner);
    pt_scene_release_with(a->scene, &a->disposal);
    pt_disposal_end(disposals, &a->disposal);
    pt_buffer_free(&a->pictures);
    free(a);
}

void pt_accumulation_destroy(pt_accumulation *a) {
    pt_list_remove(&a->link);
    pt_workers_submit(a->scheduler->thread, &a->task, destroy_film, free_accumulation);
}

static void pose(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    a->pose = pt_scene_pose(a->scene->scene, &a->timing, &a->pose_error);
    if (a->pose)
        a->pose_error.kind = PT_OK;
}

static void posed(pt_task *task) {
    pt_accumulation *a = PT_OWNER(task, pt_accumulation, task);
    if (a->pose_error.kind)
        pt_accumulation_fail(a, &a->pose_error);
    a->stage = PT_POSED;
    pt_accumulation_changed(a);
}

void pt_accumulation_start_posing(pt_accumulation *a) {
    a->stage = PT_POSING;
    pt_workers_submit(a->scheduler->pose_pool, &a->task, pose, posed);
}
