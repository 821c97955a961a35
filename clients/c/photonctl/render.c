/* Plans the frames of `photonctl render`, and renders those that are still to do. */
#include "render.h"

#include "call.h"
#include "extras.h"
#include "farm.h"
#include "film.h"
#include "frames.h"
#include "model.h"
#include "output.h"
#include "params.h"
#include "protocol/catalog.h"
#include "saving.h"
#include "upload.h"

#include <inttypes.h>

enum { DEFAULT_FPS = 24, DEFAULT_KEEP_SECONDS = 300 };

typedef struct {
    ctl_session session;
    ctl_model model;
    cJSON *render;    /* The parameters of the next request. */
    pt_buffer frames; /* int32_t. A picture alone is frame 0. */
    bool has_frames, skips_existing, has_fixed_seed;
    bool numbers_frames;    /* An EXR records its frame's number. */
    double fps, time, seed; /* `time` and `seed` are those of frame 0. */
} render_job;

static bool gather_camera(cJSON *params, pt_error *err) {
    const cJSON *keys = pt_json_get(pt_catalog_definition("camera"), "properties"), *key = NULL;
    cJSON_ArrayForEach (key, keys) {
        if (!pt_json_get(params, key->string))
            continue;
        cJSON *camera = ctl_member_object(params, "camera", err);
        if (!camera || !ctl_move(params, camera, key->string, err))
            return false;
    }
    return true;
}

static bool plan_frames(render_job *job, pt_error *err) {
    cJSON *params = job->render;
    const char *list = pt_json_string(params, "frames", NULL);
    const char *rate = pt_json_string(params, "fps", NULL);
    if (!list && (pt_json_get(params, "fps") || pt_json_get(params, "fixed_seed")))
        return pt_fail(err, PT_E_INVALID_PARAMS, "--fps and --fixed-seed are only for --frames");
    if (list && pt_json_get(params, "frame"))
        return pt_fail(err, PT_E_INVALID_PARAMS, "frame: --frames gives each frame its number");
    if (pt_json_get(params, "frame") && !ctl_output_has_format(params, "exr") &&
        !ctl_output_has_format(params, "film"))
        return pt_fail(
            err, PT_E_INVALID_PARAMS,
            "frame: it only numbers an EXR; for rendering a frame, the nearest is \"frames\"");
    job->has_frames = list != NULL;
    job->fps = pt_json_number(params, "fps", DEFAULT_FPS);
    job->time = pt_json_number(params, "time", 0);
    job->seed = pt_json_number(params, "seed", 0);
    job->has_fixed_seed = ctl_take_flag(params, "fixed_seed");
    job->skips_existing = ctl_take_flag(params, "skip_existing");
    if (!ctl_frames_parse(list ? list : "0", &job->frames, err))
        return false;
    if (rate && !ctl_rate_parse(rate, &job->fps, err))
        return false;
    if (!ctl_pattern_check(job->session.options->outputs, PT_ITEM_COUNT(job->frames, int32_t), err))
        return false;
    cJSON_DeleteItemFromObjectCaseSensitive(params, "frames");
    cJSON_DeleteItemFromObjectCaseSensitive(params, "fps");
    if (!job->has_frames)
        return true;
    ctl_farm_expect_retries();
    job->numbers_frames = ctl_output_has_format(params, "exr");
    if (job->numbers_frames && !pt_json_get(params, "frame_rate") &&
        !ctl_set(params, "frame_rate", cJSON_CreateNumber(job->fps), err))
        return false;
    return pt_json_get(params, "motion_interval") ||
           ctl_set(params, "motion_interval", cJSON_CreateNumber(1 / job->fps), err);
}

static bool plan_model(render_job *job, pt_error *err) {
    cJSON *params = job->render;
    static const char *const for_models[] = {"keep", "studio", "environment"};
    for (size_t i = 0; !job->session.model && i < PT_COUNT(for_models); i++)
        if (pt_json_get(params, for_models[i]))
            return pt_fail(err, PT_E_INVALID_PARAMS, "--%s is only for render MODEL",
                           for_models[i]);
    if (!job->session.model)
        return ctl_check_request_options(job->session.options, params, err);
    bool is_task = job->has_frames || pt_json_is(params, "format", "film");
    double keep = pt_json_number(params, "keep", is_task ? DEFAULT_KEEP_SECONDS : 0);
    cJSON_DeleteItemFromObjectCaseSensitive(params, "keep");
    if (!ctl_model_plan(&job->model, job->session.model, params, keep, err))
        return false;
    job->session.environment = job->model.environment[0] ? job->model.environment : NULL;
    return true;
}

/* Checks every parameter first, so that a typo does not cost a daemon's start and a scene's
 * load. */
static bool plan(render_job *job, const cJSON *schema, pt_error *err) {
    const char **outputs = job->session.options->outputs;
    if (!pt_schema_check(schema, job->render, "parameter", err) || !gather_camera(job->render, err))
        return false;
    if (!*outputs)
        return !(job->session.model || pt_json_get(job->render, "frames")) ||
               pt_fail(err, PT_E_INVALID_PARAMS, "say where the picture goes: -o FILE");
    for (const char **path = outputs; job->session.model && *path; path++)
        if (ctl_output_would_replace(*path, job->session.model))
            return pt_fail(err, PT_E_INVALID_PARAMS, "-o %.200s would replace the scene itself",
                           *path);
    if (!ctl_output_prepare(outputs, schema, job->render, err))
        return false;
    if (!plan_frames(job, err))
        return false;
    return plan_model(job, err);
}

/* Leaves only the frames that are still to do. */
static void drop_finished(render_job *job) {
    int32_t *frames = PT_ITEMS(job->frames, int32_t);
    size_t kept = 0;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(job->frames, int32_t); i++) {
        const int32_t *number = job->has_frames ? &frames[i] : NULL;
        if (!job->skips_existing || !ctl_skip_existing(job->session.options, number))
            frames[kept++] = frames[i];
    }
    pt_buffer_truncate(&job->frames, kept * sizeof *frames);
}

/* Time and seed depend only on the frame's number, so that a frame has the same bits in any
 * task. */
static bool set_time_and_seed(render_job *job, int32_t frame, pt_error *err) {
    const uint64_t largest_seed = (1ull << 53) - 1;
    uint64_t seed = (uint64_t)job->seed + (uint64_t)(job->has_fixed_seed ? 0 : (int64_t)frame);
    if (job->numbers_frames && !ctl_set(job->render, "frame", cJSON_CreateNumber(frame), err))
        return false;
    return ctl_set(job->render, "time", cJSON_CreateNumber(job->time + frame / job->fps), err) &&
           ctl_set(job->render, "seed", cJSON_CreateNumber((double)(seed & largest_seed)), err);
}

static bool render_frame(render_job *job, int32_t frame, photon_error *error) {
    ctl_session *session = &job->session;
    pt_error err;
    char path[PATH_MAX];
    const int32_t *number = job->has_frames ? &frame : NULL;
    if (!ctl_pattern_fill(session->options->output, number, path, &err) ||
        (job->has_frames && !set_time_and_seed(job, frame, &err)))
        return ctl_fail_as(error, &err);
    ctl_farm_status("rendering %s", path);
    photon_message *reply =
        ctl_call(session->client, session->options, "render", job->render, error);
    if (!reply && session->model && ctl_model_recover(&job->model, session, error))
        reply = ctl_call(session->client, session->options, "render", job->render, error);
    bool saved = reply && ctl_save_frame(session->options, number, reply, error);
    photon_message_free(reply);
    if (saved || !job->has_frames)
        return saved;
    photon_error cause = *error;
    snprintf(error->message, sizeof error->message, "frame %" PRId32 ": %.1000s", frame,
             cause.message);
    return false;
}

static bool render_frames(ctl_session *session, void *context, photon_error *error) {
    render_job *job = context;
    bool done = !session->model || ctl_model_load(&job->model, session, job->render, error);
    if (done && session->options->upload && !session->is_private &&
        pt_json_get(job->render, "patch"))
        done =
            ctl_upload_patch(session->client, session->options, session->model, job->render, error);
    uint32_t count = PT_ITEM_COUNT(job->frames, int32_t);
    for (uint32_t i = 0; done && i < count; i++) {
        ctl_farm_step(i, count);
        done = render_frame(job, PT_ITEMS(job->frames, int32_t)[i], error);
    }
    ctl_model_leave(&job->model, session);
    return done;
}

static ctl_exit run(render_job *job, const cJSON *schema) {
    pt_error err;
    const ctl_options *options = job->session.options;
    if (job->session.model && ctl_is_film(job->session.model))
        return ctl_run_resume(options, job->session.model, job->render);
    if (!plan(job, schema, &err))
        return ctl_report(&err);
    drop_finished(job);
    if (!options->output)
        return ctl_run_request(options, "render", job->render);
    return job->frames.size ? ctl_session_run(&job->session, render_frames, job) : CTL_EXIT_OK;
}

ctl_exit ctl_run_render(const ctl_options *options) {
    pt_error err;
    render_job job = {.session.options = options};
    cJSON *schema = ctl_command_schema("render", &err);
    job.render =
        schema ? ctl_params_parse(options->words + 1, schema, &job.session.model, 1, &err) : NULL;
    ctl_exit code = job.render ? run(&job, schema) : ctl_report(&err);
    ctl_model_free(&job.model);
    pt_buffer_free(&job.frames);
    cJSON_Delete(job.render);
    cJSON_Delete(schema);
    return code;
}
