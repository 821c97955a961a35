#include "daemon/scheduler/frame.h"

#include "base/clock.h"
#include "daemon/scheduler/oidn.h"
#include "gpu/kernel/film/film.h"

#include <stdlib.h>

bool pt_check_passes(const pt_settings *settings, uint32_t passes, pt_error *err) {
    uint32_t missing = passes & ~pt_settings_readable_passes(settings);
    return !missing || pt_fail(err, PT_E_INVALID_PARAMS,
                               "aov: the view does not keep \"%s\"; add it to the view's passes",
                               pt_pass_names[pt_highest_bit(missing)]);
}

bool pt_frame_plan(pt_frame *frame, const pt_wishes *wishes, pt_error *err) {
#define PASS_CHANNELS(constant, name, channels) channels,
    static const uint32_t channels[] = {PT_PASSES(PASS_CHANNELS)};
    const pt_settings *s = &frame->settings;
    const pt_scene *scene = frame->scene->scene;
    pt_resolve_params how = {.samples = frame->spp,
                             .region = pt_settings_region(s),
                             .gain = (float)exp2(s->exposure),
                             .tonemap = s->tonemap,
                             .alpha_threshold = (float)s->alpha_threshold,
                             .low = scene->rest.bounds.low,
                             .high = scene->rest.bounds.high,
                             .origin = pt_narrow(scene->source.origin),
                             .first_sample = s->first_sample};
    if (!pt_check_passes(s, wishes->passes, err) ||
        (!frame->scene->stands_for && !pt_scene_look(scene, s->look, &frame->look, err)))
        return false;
    frame->has_film = wishes->film;
    const cJSON *uploads = pt_upload_set_hashes(frame->scene->uploads);
    if (wishes->film &&
        !(frame->uploads = uploads ? cJSON_Duplicate(uploads, true) : cJSON_CreateObject()))
        return pt_no_room_for_document(err);
    how.look = frame->look ? frame->look->look : (pt_look){0};
    frame->is_pick = wishes->picked.width > 0;
    how.region = frame->is_pick ? wishes->picked : how.region;
    for (const pt_wish *wish = wishes->items; wish < wishes->items + wishes->count; wish++) {
        how.pass = wish->pass;
        how.as_bytes = wish->as_bytes;
        how.channels = wish->pass == PT_PASS_COLOR && wish->may_have_alpha && s->background ? 4
                       : wish->as_bytes                                                     ? 3
                                        : channels[wish->pass];
        pt_denoiser denoiser = wish->denoiser != PT_DENOISE_BEST           ? wish->denoiser
                               : frame->done && pt_oidn_is_installed(NULL) ? PT_DENOISE_OIDN
                                                                           : PT_DENOISE_BUILTIN;
        how.denoise = denoiser == PT_DENOISE_BUILTIN;
        frame->pictures[frame->picture_count++] = (pt_developed){how, NULL, denoiser};
    }
    return true;
}

bool pt_frame_develop(pt_frame *frame, const pt_film *film, const pt_kernel_scene *scene,
                      const pt_kernel_settings *settings, pt_error *err) {
    double start = pt_now();
    for (pt_developed *picture = frame->pictures; picture < frame->pictures + frame->picture_count;
         picture++) {
        bool guides = picture->denoiser == PT_DENOISE_OIDN;
        pt_rectangle area = pt_settings_film(&frame->settings, false).area;
        size_t bytes = frame->is_pick ? sizeof(pt_picked)
                       : guides       ? (size_t)area.width * area.height * sizeof(pt_guide)
                                      : pt_resolved_bytes(&picture->how);
        frame->bytes += bytes;
        if (!(picture->pixels = malloc(bytes)))
            return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for a picture of %zu bytes",
                           bytes);
        if (!(frame->is_pick
                  ? pt_film_pick(film, scene, settings, &picture->how, picture->pixels, err)
              : guides
                  ? pt_film_read_guides(film, scene, settings, &picture->how, picture->pixels, err)
                  : pt_film_resolve(film, scene, settings, &picture->how, picture->pixels, err)))
            return false;
    }
    frame->develop_seconds = pt_now() - start;
    if (frame->has_film && !pt_film_read(film, &frame->film, err))
        return false;
    frame->bytes +=
        frame->has_film ? 2 * sizeof(uint64_t) * pt_film_sum_count(&frame->film.sums) : 0;
    return true;
}

void pt_frame_free_pixels(pt_frame *frame) {
    for (uint32_t i = 0; i < frame->picture_count; i++) {
        free(frame->pictures[i].pixels);
        frame->pictures[i].pixels = NULL;
    }
    pt_film_copy_free(&frame->film);
    cJSON_Delete(frame->uploads);
    frame->uploads = NULL;
}

void pt_frame_free(pt_frame *frame) {
    pt_frame_free_pixels(frame);
    pt_scene_release(frame->scene);
    frame->scene = NULL;
}
