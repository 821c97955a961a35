/* Runs one sweep request, and handles its frame events as they arrive. */
#include "sweep.h"

#include "call.h"
#include "farm.h"
#include "frames.h"
#include "saving.h"
#include "session.h"
#include "upload.h"

#include <sys/socket.h>

typedef struct {
    const ctl_options *options;
    cJSON *params;
    int count, socket;
    bool has_stopped, all_retryable;
    photon_error cause; /* Why the sweep was stopped. */
} sweep_job;

/* With -o, the file's name sets the format and each variant gives the same files. */
static bool check_files(const sweep_job *job, pt_error *err) {
    static const char *const keys[] = {"format", "encoding", "outputs"};
    const cJSON *variants = pt_json_get(job->params, "variants"), *variant = NULL;
    int index = 0;
    cJSON_ArrayForEach (variant, variants) {
        for (size_t i = 0; i < PT_COUNT(keys); i++)
            if (pt_json_get(variant, keys[i]))
                return pt_fail(err, PT_E_INVALID_PARAMS,
                               "variants[%d]: with -o, a variant cannot have its own %s", index,
                               keys[i]);
        index++;
    }
    return ctl_pattern_check(job->options->outputs, (size_t)job->count, err);
}

static void on_frame(void *context, const char *method, const photon_message *event) {
    (void)method;
    sweep_job *job = context;
    if (job->has_stopped)
        return;
    cJSON *fields = ctl_result(event), *error = pt_json_get(fields, "error");
    int32_t index = (int32_t)PT_CLAMP(pt_json_number(fields, "index", 0), 0, INT32_MAX - 1);
    if (error) {
        const cJSON *data = pt_json_get(error, "data");
        job->all_retryable &= pt_json_bool(data, "retryable", false);
        ctl_say("variant %d: %s [%s]", index, pt_json_string(error, "message", ""),
                pt_json_string(data, "kind", "internal"));
    }
    if (!job->options->output) {
        ctl_print_json(stdout, photon_message_json(event));
    } else if (!error && !ctl_save_frame(job->options, &index, event, &job->cause)) {
        /* A callback can end photon_call only by closing the socket, which also cancels the
         * sweep. */
        job->has_stopped = true;
        shutdown(job->socket, SHUT_RDWR);
    }
    ctl_farm_progress((index + 1.0) / PT_MAX(job->count, 1));
    cJSON_Delete(fields);
}

static bool sweep(ctl_session *session, void *context, photon_error *error) {
    sweep_job *job = context;
    if (job->options->upload &&
        !ctl_upload_patch(session->client, job->options, NULL, job->params, error))
        return false;
    job->socket = photon_descriptor(session->client);
    photon_message *reply = ctl_call_for_frames(session->client, job->options, "sweep", job->params,
                                                on_frame, job, error);
    cJSON *result = reply ? ctl_result(reply) : NULL;
    double failed = pt_json_number(result, "failed", 0);
    if (reply && !job->options->output)
        ctl_print_json(stdout, photon_message_json(reply));
    if (job->has_stopped) {
        *error = job->cause;
    } else if (failed > 0) {
        ctl_set_error(error, "incomplete", "%.0f of %d variants failed", failed, job->count);
        error->retryable = job->all_retryable;
    }
    bool done = reply && !job->has_stopped && failed <= 0;
    cJSON_Delete(result);
    photon_message_free(reply);
    return done;
}

ctl_exit ctl_run_sweep(const ctl_options *options, cJSON *params) {
    pt_error err;
    sweep_job job = {.options = options,
                     .params = params,
                     .count = cJSON_GetArraySize(pt_json_get(params, "variants")),
                     .all_retryable = true};
    if (!ctl_check_request_options(options, params, &err) ||
        (options->output && !check_files(&job, &err)))
        return ctl_report(&err);
    return ctl_session_run(&(ctl_session){.options = options}, sweep, &job);
}
