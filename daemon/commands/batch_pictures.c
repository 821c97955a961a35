#include "daemon/commands/batch_pictures.h"

#include "daemon/commands/params.h"
#include "daemon/commands/patch.h"
#include "daemon/scene/json/matrix.h"

/* A shared film has at most MAX_PICTURES, since the loop thread prepares them in one go. It has a
 * part of the device's brief_samples, so that one film's copy to the host overlaps the next two's
 * samples. */
enum { MAX_PICTURES = 256, FILMS_AT_ONCE = 3, POSE_DOUBLES = 16 };

bool pt_poses_open(pt_poses *poses, const pt_call *call, uint64_t *count, pt_error *err) {
    const size_t pose_bytes = POSE_DOUBLES * sizeof(double);
    const cJSON *variants = pt_json_get(call->params, "variants");
    if (!pt_json_get(call->params, "bytes")) {
        *count = (uint64_t)cJSON_GetArraySize(variants);
        return variants ||
               pt_fail(err, PT_E_INVALID_PARAMS, "give `variants`, or poses as `bytes`");
    }
    if (call->payload.size % pose_bytes)
        return pt_fail(err, PT_E_INVALID_PARAMS, "bytes: each pose has %zu, so there cannot be %zu",
                       pose_bytes, call->payload.size);
    *count = call->payload.size / pose_bytes;
    if (variants && (uint64_t)cJSON_GetArraySize(variants) != *count)
        return pt_fail(err, PT_E_INVALID_PARAMS, "variants: there are %d, for %zu poses",
                       cJSON_GetArraySize(variants), (size_t)*count);
    poses->bytes = call->payload.data;
    poses->params = cJSON_CreateObject();
    pt_json_add(cJSON_AddObjectToObject(poses->params, "camera"), "matrix",
                pt_transform_to_json(&PT_IDENTITY, 4));
    return pt_json_check(poses->params, err);
}

/* A pose goes the way of a request's `matrix`, so that the two cannot differ in a bit. */
static bool merge_pose(const pt_poses *poses, size_t index, pt_view_setup *setup, pt_error *err) {
    const double largest = 1e12; /* As in the schema. */
    double numbers[POSE_DOUBLES], *number = numbers;
    memcpy(numbers, poses->bytes + index * sizeof numbers, sizeof numbers);
    for (cJSON *row = poses->params->child->child->child; row; row = row->next) {
        for (cJSON *item = row->child; item; item = item->next, number++) {
            if (!(fabs(*number) <= largest))
                return pt_fail(err, PT_E_INVALID_PARAMS, "%g is not a number from -%g to %g",
                               *number, largest, largest);
            item->valuedouble = *number;
        }
    }
    return pt_view_setup_merge(setup, poses->params, err);
}

static bool read_picture(const pt_window *w, const pt_poses *poses, uint32_t index,
                         const cJSON *variant, pt_view_setup *setup, pt_error *err) {
    *setup = w->setup;
    if (poses->bytes && !merge_pose(poses, index, setup, err))
        return pt_fail_in(err, "its pose");
    return !variant || pt_variant_merge(setup, variant, "batch_variant", err);
}

/* Denoisers and labels work on one picture. The rest is what pt_film_shape asks of a batch. */
static bool may_share_film(const pt_window *w, const cJSON *variant, const pt_settings *s,
                           const pt_output_specs *specs) {
    pt_timing timing = pt_settings_timing(s);
    for (uint32_t i = 0; i < specs->count; i++)
        if (specs->items[i].denoiser)
            return false;
    return !specs->labels.kinds && !pt_patch_is_given(variant) && !pt_json_get(variant, "strict") &&
           !s->region.width && !(s->noise > 0) && !(s->time_limit > 0) &&
           !pt_scene_moves(w->scene.shared->scene, &timing);
}

typedef struct {
    pt_view_setup setup;
    pt_shot shot;
    pt_kernel_settings kernel;
} picture;

static bool aim(const pt_window *w, const pt_output_specs *specs, picture *p, pt_error *err) {
    pt_settings_keep_passes(&p->setup.settings, specs);
    if (!pt_registry_check_setup(w->call->registry, &p->setup, &p->shot, err) ||
        !pt_settings_check_camera(&p->setup.settings, &p->shot.camera, err))
        return false;
    p->kernel = pt_settings_for_kernel(&p->setup.settings, w->scene.shared->scene, &p->shot);
    return true;
}

static bool are_alike(const picture *a, const picture *b) {
    pt_settings other = b->setup.settings;
    other.seed = a->setup.settings.seed;
    return pt_settings_equal(&a->setup.settings, &other) &&
           a->kernel.has_motion_blur == b->kernel.has_motion_blur &&
           a->kernel.camera.clips == b->kernel.camera.clips;
}

/* How many pictures like this one a film may hold. */
static uint32_t film_capacity(const pt_window *w, const picture *p, const pt_output_specs *specs) {
    const pt_device *device = w->call->registry->device;
    const pt_settings *s = &p->setup.settings;
    bool has_samples = pt_output_specs_need_samples(specs);
    if (has_samples && pt_needs_sampling_plan(device, &w->scene.shared->scene->device->rest->kernel,
                                              &p->kernel, s->first_sample + s->spp))
        return 1;
    double samples = (double)p->kernel.width * p->kernel.height * (has_samples ? s->spp : 1);
    double fitting = pt_device_describe(device)->brief_samples / (FILMS_AT_ONCE * samples);
    return (uint32_t)PT_CLAMP(fitting, 1, MAX_PICTURES);
}

bool pt_batch_start_entry(pt_window_entry *entry, const pt_poses *poses,
                          const pt_batch_layout *layout, pt_destination *destination,
                          void (*note_camera)(pt_window *window, uint32_t index,
                                              const pt_camera *camera, const pt_settings *settings),
                          pt_error *err) {
    pt_window *w = entry->window;
    pt_outputs outputs = pt_batch_layout_outputs(layout, entry->first, destination);
    picture first, next;
    if (!read_picture(w, poses, entry->first, entry->variant, &first.setup, err) ||
        !pt_batch_layout_check(layout, &first.setup.settings, err))
        return false;
    if (!may_share_film(w, entry->variant, &first.setup.settings, &outputs.specs))
        return pt_window_render(entry, &first.setup, &outputs, NULL, err);
    if (!aim(w, &outputs.specs, &first, err))
        return false;
    uint32_t capacity = PT_MIN(film_capacity(w, &first, &outputs.specs), w->count - entry->first);
    pt_buffer pictures = {0};
    pt_buffer_append(&pictures, &first.kernel, sizeof first.kernel);
    /* A picture that cannot be read ends this film, and fails as the first of the next entry. */
    for (const cJSON *variant = entry->variant; entry->count < capacity; entry->count++) {
        uint32_t index = entry->first + entry->count;
        variant = variant ? variant->next : NULL;
        if (!read_picture(w, poses, index, variant, &next.setup, err) ||
            !may_share_film(w, variant, &next.setup.settings, &outputs.specs) ||
            !aim(w, &outputs.specs, &next, err) || !are_alike(&first, &next))
            break;
        pt_buffer_append(&pictures, &next.kernel, sizeof next.kernel);
        note_camera(w, index, &next.shot.camera, &next.setup.settings);
    }
    bool done =
        pt_buffer_check(&pictures, err) &&
        pt_window_render(entry, &first.setup, &outputs, entry->count > 1 ? &pictures : NULL, err);
    pt_buffer_free(&pictures);
    return done;
}
