/* Planning a frame's images, and resolving them from a film. */
#include "daemon/scheduler/frame.h"

#include "base/clock.h"
#include "base/log.h"
#include "gpu/kernel/film/film.h"
#include "gpu/oidn/oidn.h"

#include <stdlib.h>

void pt_settings_keep_passes(pt_settings *settings, const pt_output_specs *specs) {
    settings->passes |= specs->passes & ~pt_settings_readable_passes(settings);
    pt_light_groups_add_all(&settings->groups, &specs->groups);
}

bool pt_settings_lack_pass(const pt_settings *settings, const pt_output_specs *specs,
                           char name[PT_PASS_NAME_SIZE]) {
    for (uint32_t i = 0; i < specs->groups.count; i++) {
        if (pt_light_groups_find(&settings->groups, specs->groups.names[i]) == PT_NO_INDEX) {
            pt_pass_name(PT_PASS_LIGHT, specs->groups.names[i], name);
            return true;
        }
    }
    uint32_t missing = specs->passes & ~pt_settings_readable_passes(settings);
    if (missing)
        pt_pass_name((pt_pass)pt_highest_bit(missing), "", name);
    return missing != 0;
}

bool pt_settings_check_passes(const pt_settings *settings, const pt_output_specs *specs,
                              pt_error *err) {
    char name[PT_PASS_NAME_SIZE];
    return !pt_settings_lack_pass(settings, specs, name) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "aov: the view does not keep \"%s\"; add it to the view's passes", name);
}

static pt_denoiser denoiser_for_pass(pt_denoiser asked, pt_pass pass, uint32_t passes) {
    if (pass == PT_PASS_DENOISED)
        return asked ? asked : PT_DENOISE_BEST;
    bool stays_raw = passes >> PT_PASS_DENOISED & 1;
    return !stays_raw && (pass == PT_PASS_COLOR || pass == PT_PASS_ALPHA) ? asked : PT_DENOISE_NONE;
}

void pt_output_specs_add(pt_output_specs *specs, pt_output_spec spec, uint32_t passes,
                         const pt_light_groups *groups) {
    pt_denoiser asked = spec.denoiser;
    for (spec.pass = 0; spec.pass < PT_PASS_LIGHT; spec.pass++) {
        spec.denoiser = denoiser_for_pass(asked, spec.pass, passes);
        if (passes >> spec.pass & 1)
            specs->items[specs->count++] = spec;
    }
    spec.denoiser = PT_DENOISE_NONE;
    for (uint32_t i = 0; i < groups->count; i++) {
        memcpy(spec.group, groups->names[i], sizeof spec.group);
        specs->items[specs->count++] = spec;
    }
    specs->passes |= passes;
    pt_light_groups_add_all(&specs->groups, groups);
}

/* The pass that kernels resolve for the spec. */
static pt_pass resolved_pass(const pt_output_spec *spec) {
    return spec->pass == PT_PASS_DENOISED ? PT_PASS_COLOR : spec->pass;
}

bool pt_output_specs_need_samples(const pt_output_specs *specs) {
    for (uint32_t i = 0; i < specs->count; i++)
        if (pt_layers_for_pass(specs->items[i].pass))
            return true;
    return specs->film;
}

pt_settings pt_settings_without_samples(const pt_settings *settings) {
    pt_settings bare = *settings;
    bare.has_no_samples = true;
    bare.spp = 1;
    bare.noise = bare.time_limit = 0;
    bare.light_tracing = PT_LIGHT_TRACING_NEVER;
    return bare;
}

void pt_frame_restore_settings(pt_frame *frame, const pt_settings *asked) {
    pt_rectangle region = pt_settings_region(asked);
    frame->settings = *asked;
    frame->spp = asked->spp;
    frame->rays =
        (uint64_t)region.width * region.height * (frame->more_pictures + 1) * frame->image_count +
        frame->labels.rays;
    frame->seconds = frame->resolve_seconds;
}

const char *pt_frame_pass_name(const pt_frame *frame, const pt_resolved_image *image,
                               char name[PT_PASS_NAME_SIZE]) {
    bool is_group = image->pass == PT_PASS_LIGHT;
    return pt_pass_name(image->pass, is_group ? frame->settings.groups.names[image->how.group] : "",
                        name);
}

double pt_frame_sensor_width(const pt_frame *frame) {
    if (frame->scene->stand_in_header)
        return pt_json_number(frame->scene->stand_in_header, "sensor_width", 0);
    const pt_camera_keys *keys = &frame->provenance.camera_keys;
    if (!(keys->given & PT_CAMERA_SENSOR) && !pt_camera_keys_start_again(keys))
        keys = &frame->scene->scene->graph->globals->camera;
    double across = keys->values.sensor_width,
           by_height = keys->values.sensor_height * pt_settings_aspect(&frame->settings);
    return across > 0 && by_height > 0 ? fmin(across, by_height) : across + by_height;
}

pt_rectangle pt_frame_size(const pt_frame *frame) {
    return frame->image_count ? frame->images->how.region : pt_settings_region(&frame->settings);
}

/* Summing the guides with the samples is cheaper than tracing their rays again. It is done only
 * where it gives the same guides, so that a render has the picture of a view or of merged films,
 * and only where the larger film cannot be what exhausts the device's memory. */
bool pt_settings_want_guide_layers(const pt_settings *settings, const pt_output_specs *specs,
                                   pt_device *device) {
    enum { AMPLE_BYTES_PER_PIXEL = 2048 };
    bool uses_oidn = false;
    for (const pt_output_spec *spec = specs->items; spec < specs->items + specs->count; spec++)
        uses_oidn |= resolved_pass(spec) == PT_PASS_COLOR &&
                     (spec->denoiser == PT_DENOISE_OIDN ||
                      (spec->denoiser == PT_DENOISE_BEST && pt_oidn_is_default()));
    pt_rectangle region = pt_settings_region(settings);
    return uses_oidn && !specs->film && settings->spp <= PT_OIDN_GUIDE_SAMPLES &&
           (uint64_t)region.width * region.height * AMPLE_BYTES_PER_PIXEL <=
               pt_device_bytes_free(device);
}

uint32_t pt_output_spec_channels(const pt_output_spec *spec, const pt_settings *settings) {
#define PASS_CHANNELS(constant, name, channels) channels,
    static const uint32_t channels[] = {PT_PASSES(PASS_CHANNELS)};
    if (resolved_pass(spec) == PT_PASS_COLOR && spec->may_have_alpha && settings->background)
        return 4;
    return spec->as_bytes ? 3 : channels[spec->pass];
}

/* Open Image Denoise is the slower, so PT_DENOISE_BEST takes it only at the end. */
static pt_denoiser choose_denoiser(const pt_output_spec *spec, const pt_frame *frame) {
    /* Alpha has no noise to speak of, but for a caught shadow. */
    if (spec->pass == PT_PASS_ALPHA && !frame->scene->scene->catches_shadows)
        return PT_DENOISE_NONE;
    if (spec->denoiser != PT_DENOISE_BEST)
        return spec->denoiser;
    return frame->done && pt_oidn_is_default() ? PT_DENOISE_OIDN : PT_DENOISE_BUILTIN;
}

static pt_resolved_image plan_image(pt_resolve_params how, pt_denoiser denoiser,
                                    const pt_device *device) {
    pt_resolved_image image = {
        .how = how, .denoiser = denoiser, .denoiser_backend = pt_device_describe(device)->backend};
    image.how.denoise = denoiser == PT_DENOISE_BUILTIN;
    if (denoiser == PT_DENOISE_OIDN) {
        image.oidn = pt_oidn_runs_on_device() ? PT_OIDN_ON_DEVICE : PT_OIDN_ON_HOST;
        image.denoiser_backend = pt_oidn_backend();
    }
    return image;
}

bool pt_frame_plan(pt_frame *frame, const pt_output_specs *specs, const pt_device *device,
                   pt_error *err) {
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
                             .first_sample = s->first_sample,
                             .background_motion = s->background_motion};
    if (!pt_settings_check_passes(s, specs, err))
        return false;
    if (!frame->scene->stand_in_header && !pt_scene_look(scene, s->look, &frame->look, err))
        return false;
    frame->labels.spec = specs->labels;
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
    how.region.height *= frame->more_pictures + 1;
    frame->destination = pt_retain(specs->destination);
    for (const pt_output_spec *spec = specs->items; spec < specs->items + specs->count; spec++) {
        how.pass = resolved_pass(spec);
        how.group = pt_light_groups_find(&s->groups, spec->group);
        how.is_acescg = spec->is_acescg;
        how.as_bytes = spec->as_bytes;
        how.has_16_bits = spec->has_16_bits;
        how.channels = pt_output_spec_channels(spec, s);
        pt_resolved_image *image = &frame->images[frame->image_count++];
        *image = plan_image(how, choose_denoiser(spec, frame), device);
        image->pass = spec->pass;
        image->destination = frame->destination ? frame->destination->memory + spec->offset : NULL;
    }
    return true;
}

static size_t readback_bytes(const pt_frame *frame, const pt_resolved_image *image) {
    if (frame->is_pick)
        return sizeof(pt_picked);
    if (image->oidn != PT_OIDN_ON_HOST)
        return pt_resolved_bytes(&image->how);
    pt_rectangle area = pt_settings_film_shape(&frame->settings, false).area;
    return (size_t)area.width * area.height * sizeof(pt_guide) *
           pt_guide_set_count(&image->how, frame->scene->scene->catches_shadows);
}

static bool allocate_pixels(pt_frame *frame, pt_resolved_image *image, pt_error *err) {
    if (image->pixels)
        return true;
    size_t bytes = readback_bytes(frame, image);
    frame->bytes += bytes;
    image->pixels = malloc(bytes);
    if (image->pixels)
        pt_prefer_huge_pages(image->pixels, bytes);
    return image->pixels ||
           pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for a picture of %zu bytes", bytes);
}

/* For Cryptomatte's objects, the materials that follow them, which take the same rays; or NULL. */
static pt_resolved_image *other_cryptomatte(pt_frame *frame, pt_resolved_image *image) {
    for (pt_resolved_image *other = image + 1;
         image->pass == PT_PASS_CRYPTOMATTE_OBJECT && other < frame->images + frame->image_count;
         other++)
        if (other->pass == PT_PASS_CRYPTOMATTE_MATERIAL && !other->is_resolved)
            return other;
    return NULL;
}

static bool resolve_image_step(pt_frame *frame, pt_resolved_image *image, const pt_film *film,
                               const pt_pose *pose, const pt_kernel_settings *settings,
                               pt_error *err) {
    bool is_direct = image->destination && image->oidn != PT_OIDN_ON_HOST;
    if (!is_direct && !allocate_pixels(frame, image, err))
        return false;
    pt_resolved_image *other = other_cryptomatte(frame, image);
    if (other && !allocate_pixels(frame, other, err))
        return false;
    if (PT_PASSES_OF_OBJECTS >> image->how.pass & 1 &&
        !pt_frame_labels_prepare(&frame->labels, pose, &frame->settings, err))
        return false;
    pt_resolve_job job = {.film = film,
                          .scene = &pose->kernel,
                          .settings = settings,
                          .how = &image->how,
                          .objects = frame->labels.objects,
                          .oidn = image->oidn,
                          .output = is_direct ? image->destination : image->pixels,
                          .other_cryptomatte = other ? other->pixels : NULL};
    if (frame->is_pick
            ? !pt_film_pick(film, &pose->kernel, settings, &image->how, image->pixels, err)
            : !pt_film_resolve_step(&job, &frame->progress, err))
        return false;
    if (!frame->is_pick && !frame->progress.is_done)
        return true;
    image->is_resolved = true;
    if (other)
        other->is_resolved = true;
    while (frame->resolved_images < frame->image_count &&
           frame->images[frame->resolved_images].is_resolved)
        frame->resolved_images++;
    frame->progress = (pt_resolve_progress){0};
    return true;
}

/* Starts an image again, for Open Image Denoise on the host, after the device has failed to denoise
 * it. The host's way needs less of the device's memory, and none of the library's CUDA module. */
static void fall_back_to_host(pt_frame *frame, pt_resolved_image *image, pt_error *err) {
    pt_log(PT_LOG_WARNING, "denoising a frame on the host, since the device failed: %s",
           err->message);
    err->kind = PT_OK;
    frame->bytes -= image->pixels ? readback_bytes(frame, image) : 0;
    frame->progress = (pt_resolve_progress){0};
    free(image->pixels);
    image->pixels = NULL;
    image->oidn = PT_OIDN_ON_HOST;
    image->denoiser_backend = "cpu";
}

static bool labels_are_pending(const pt_frame *frame) {
    return frame->labels.spec.kinds && !frame->labels.progress.is_done;
}

static bool label_step(pt_frame *frame, const pt_film *film, const pt_pose *pose,
                       const pt_kernel_settings *settings, pt_error *err) {
    pt_frame_labels *labels = &frame->labels;
    if (!pt_frame_labels_prepare(labels, pose, &frame->settings, err) ||
        !pt_frame_labels_step(labels, &frame->settings, film, pose, settings, err))
        return false;
    if (labels->progress.is_done)
        frame->bytes += labels->progress.edges.size + labels->set.arena.bytes;
    return true;
}

static bool image_step(pt_frame *frame, const pt_film *film, const pt_pose *pose,
                       const pt_kernel_settings *settings, pt_error *err) {
    pt_resolved_image *image = &frame->images[frame->resolved_images];
    if (resolve_image_step(frame, image, film, pose, settings, err))
        return true;
    if (image->oidn != PT_OIDN_ON_DEVICE || err->kind == PT_E_DEVICE)
        return false;
    fall_back_to_host(frame, image, err);
    return true;
}

bool pt_frame_resolve_step(pt_frame *frame, const pt_film *film, const pt_pose *pose,
                           const pt_kernel_settings *settings, pt_error *err) {
    if (frame->resolved_images < frame->image_count || labels_are_pending(frame)) {
        double start = pt_now();
        bool done = frame->resolved_images < frame->image_count
                        ? image_step(frame, film, pose, settings, err)
                        : label_step(frame, film, pose, settings, err);
        frame->resolve_seconds += pt_now() - start;
        frame->is_resolved = frame->resolved_images == frame->image_count &&
                             !labels_are_pending(frame) && !frame->has_film;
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
    pt_release(frame->destination);
    frame->destination = NULL;
    pt_resolve_progress_free(&frame->progress);
    pt_frame_labels_free(&frame->labels);
    pt_film_copy_free(&frame->film);
    cJSON_Delete(frame->uploads);
    frame->uploads = NULL;
}

void pt_frame_free(pt_frame *frame) {
    pt_frame_free_pixels(frame);
    pt_scene_release(frame->scene);
    frame->scene = NULL;
    pt_release(frame->provenance.camera_keys.owner);
    frame->provenance.camera_keys.owner = NULL;
}
