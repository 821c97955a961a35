/* Planning a frame's images, and resolving them from a film. */
#include "daemon/scheduler/frame.h"

#include "base/clock.h"
#include "daemon/scheduler/oidn.h"
#include "gpu/kernel/film/film.h"

#include <stdlib.h>

bool pt_settings_check_passes(const pt_settings *settings, uint32_t passes, pt_error *err) {
    uint32_t missing = passes & ~pt_settings_readable_passes(settings);
    return !missing || pt_fail(err, PT_E_INVALID_PARAMS,
                               "aov: the view does not keep \"%s\"; add it to the view's passes",
                               pt_pass_names[pt_highest_bit(missing)]);
}

static uint32_t channel_count(const pt_output_spec *spec, const pt_settings *settings) {
#define PASS_CHANNELS(constant, name, channels) channels,
    static const uint32_t channels[] = {PT_PASSES(PASS_CHANNELS)};
    if (spec->pass == PT_PASS_COLOR && spec->may_have_alpha && settings->background)
        return 4;
    return spec->as_bytes ? 3 : channels[spec->pass];
}

/* Open Image Denoise is too slow for a preview, so PT_DENOISE_BEST takes it only at the end. */
static pt_denoiser choose_denoiser(const pt_output_spec *spec, const pt_frame *frame) {
    /* Alpha has no noise to speak of, but for a caught shadow. */
    if (spec->pass == PT_PASS_ALPHA && !frame->scene->scene->catches_shadows)
        return PT_DENOISE_NONE;
    if (spec->denoiser != PT_DENOISE_BEST)
        return spec->denoiser;
    return frame->done && pt_oidn_is_installed(NULL) ? PT_DENOISE_OIDN : PT_DENOISE_BUILTIN;
}

bool pt_frame_plan(pt_frame *frame, const pt_output_specs *specs, pt_error *err) {
    const pt_settings *s = &frame->settings;
    const pt_scene *scene = frame->scene->scene;
    pt_resolve_params how = {.samples = frame->spp,
                             .region = pt_settings_region(s),
                             .gain = (float)exp2(s->exposure),
                             .tonemap = s->tonemap,
                             .alpha_threshold = (float)s->alpha_threshold,
                             .low = scene->device->rest->bounds.low,
                             .high = scene->device->rest->bounds.high,
                             .origin = pt_narrow(scene->graph->origin),
                             .first_sample = s->first_sample};
    if (!pt_settings_check_passes(s, specs->passes, err))
        return false;
    if (!frame->scene->stand_in_header && !pt_scene_look(scene, s->look, &frame->look, err))
        return false;
    frame->has_film = specs->film;
    if (specs->film) {
        const cJSON *uploads = pt_upload_set_hashes(frame->scene->uploads);
        frame->uploads = uploads ? cJSON_Duplicate(uploads, true) : cJSON_CreateObject();
        if (!frame->uploads)
            return pt_no_room_for_document(err);
    }
    how.look = frame->look ? frame->look->look : (pt_look){0};
    frame->is_pick = specs->picked.width > 0;
    how.region = frame->is_pick ? specs->picked : how.region;
    for (const pt_output_spec *spec = specs->items; spec < specs->items + specs->count; spec++) {
        how.pass = spec->pass;
        how.as_bytes = spec->as_bytes;
        how.channels = channel_count(spec, s);
        pt_denoiser denoiser = choose_denoiser(spec, frame);
        how.denoise = denoiser == PT_DENOISE_BUILTIN;
        frame->images[frame->image_count++] = (pt_resolved_image){.how = how, .denoiser = denoiser};
    }
    return true;
}

static size_t readback_bytes(const pt_frame *frame, const pt_resolved_image *image) {
    if (frame->is_pick)
        return sizeof(pt_picked);
    if (image->denoiser != PT_DENOISE_OIDN)
        return pt_resolved_bytes(&image->how);
    pt_rectangle area = pt_settings_film_shape(&frame->settings, false).area;
    return (size_t)area.width * area.height * sizeof(pt_guide) *
           pt_guide_set_count(&image->how, frame->scene->scene->catches_shadows);
}

static bool resolve_image_step(pt_frame *frame, pt_resolved_image *image, const pt_film *film,
                               const pt_kernel_scene *scene, const pt_kernel_settings *settings,
                               pt_error *err) {
    if (!image->pixels) {
        size_t bytes = readback_bytes(frame, image);
        frame->bytes += bytes;
        image->pixels = malloc(bytes);
        if (!image->pixels)
            return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for a picture of %zu bytes",
                           bytes);
    }
    pt_resolve_job job = {.film = film,
                          .scene = scene,
                          .settings = settings,
                          .how = &image->how,
                          .only_guides = image->denoiser == PT_DENOISE_OIDN,
                          .output = image->pixels};
    if (frame->is_pick ? !pt_film_pick(film, scene, settings, &image->how, image->pixels, err)
                       : !pt_film_resolve_step(&job, &frame->progress, err))
        return false;
    if (frame->is_pick || frame->progress.is_done) {
        frame->resolved_images++;
        frame->progress = (pt_resolve_progress){0};
    }
    return true;
}

bool pt_frame_resolve_step(pt_frame *frame, const pt_film *film, const pt_kernel_scene *scene,
                           const pt_kernel_settings *settings, pt_error *err) {
    if (frame->resolved_images < frame->image_count) {
        double start = pt_now();
        bool done = resolve_image_step(frame, &frame->images[frame->resolved_images], film, scene,
                                       settings, err);
        frame->resolve_seconds += pt_now() - start;
        frame->is_resolved = frame->resolved_images == frame->image_count && !frame->has_film;
        return done;
    }
    if (frame->has_film) {
        if (!pt_film_read(film, &frame->film, err))
            return false;
        frame->bytes += 2 * sizeof(uint64_t) * pt_film_sum_count(&frame->film.sums);
    }
    frame->is_resolved = true;
    return true;
}

void pt_frame_free_pixels(pt_frame *frame) {
    for (uint32_t i = 0; i < frame->image_count; i++) {
        free(frame->images[i].pixels);
        frame->images[i].pixels = NULL;
    }
    pt_resolve_progress_free(&frame->progress);
    pt_film_copy_free(&frame->film);
    cJSON_Delete(frame->uploads);
    frame->uploads = NULL;
}

void pt_frame_free(pt_frame *frame) {
    pt_frame_free_pixels(frame);
    pt_scene_release(frame->scene);
    frame->scene = NULL;
}
