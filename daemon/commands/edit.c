/* scene.edit. The edits of one scene run one at a time, in the order in which they came. If they
 * raced instead, a slow edit would find its base replaced each time and never land. */
#include "daemon/commands/handlers.h"

#include "daemon/commands/patch.h"
#include "daemon/commands/result.h"

#include <stdlib.h>

typedef struct {
    pt_call *call; /* NULL once the edit has been abandoned. */
    enum { QUEUED, WAKING, LOADING } stage;
    pt_task waking;
    cJSON *patch;           /* Until the load takes it. */
    pt_upload_set *uploads; /* Retained from the start, so that none is evicted meanwhile. */
    pt_load *load;
} edit;

static void abandon(void *work);
static void describe(const void *work, cJSON *progress);
static const pt_job_kind kind = {.abandon = abandon, .describe = describe};

/* The first edit of the same scene that follows `from` in the list of jobs, or NULL. */
static edit *find_edit_after(const pt_call *call, const pt_list *from) {
    for (const pt_list *link = from->next; link != call->jobs; link = link->next) {
        const pt_call *job = PT_OWNER(link, pt_call, link);
        if (job->kind == &kind &&
            strcmp(pt_name_param(job, "scene"), pt_name_param(call, "scene")) == 0)
            return job->work;
    }
    return NULL;
}

static void destroy(edit *e) {
    cJSON_Delete(e->patch);
    pt_upload_set_release(e->uploads);
    free(e);
}

static void do_nothing(pt_task *task) {
    (void)task;
}

static void woken(pt_task *task);

/* The next edit starts from a task, since it may fail at once and leave the list of jobs, which the
 * caller may be walking. */
static void wake_next(const edit *e) {
    edit *next = e->stage == QUEUED ? NULL : find_edit_after(e->call, &e->call->link);
    if (next) {
        next->stage = WAKING;
        pt_workers_submit(e->call->registry->load_pool, &next->waking, do_nothing, woken);
    }
}

/* Answers with `result`, which is taken; or else with the error. */
static void finish(edit *e, cJSON *result, const pt_error *err) {
    pt_call *call = e->call;
    wake_next(e);
    destroy(e);
    pt_call_finish(call, err ? NULL : &(pt_reply){.result = result}, err);
}

static bool start_load(edit *e, pt_error *err);

static void edited(void *context, pt_shared_scene *base, pt_shared_scene *shared,
                   const cJSON *warnings, const pt_error *load_error) {
    edit *e = context;
    const char *name = pt_name_param(e->call, "scene");
    pt_error err = *load_error;
    pt_named_scene *named = shared ? pt_call_scene(e->call, name, &err) : NULL;
    if (named && named->shared != base) {
        /* A load has replaced the scene meanwhile, so the patch applies to the new one. */
        e->patch = pt_load_take_patch(e->load);
        if (start_load(e, &err))
            return;
    } else if (named && pt_registry_put_scene(e->call->registry, name, shared, &err)) {
        finish(e, pt_result_for_load(named, warnings), NULL);
        return;
    }
    finish(e, NULL, &err);
}

static bool start_load(edit *e, pt_error *err) {
    const pt_named_scene *named = pt_call_scene(e->call, pt_name_param(e->call, "scene"), err);
    if (!named)
        return false;
    pt_load_params params = {.base = named->shared,
                             .patch = e->patch,
                             .uploads = e->uploads,
                             .strict = pt_json_bool(e->call->params, "strict", false),
                             .finished = edited,
                             .context = e};
    e->patch = NULL;
    e->stage = LOADING;
    e->load = pt_load_start(e->call->registry, &params, err);
    return e->load != NULL;
}

static void woken(pt_task *task) {
    edit *e = PT_OWNER(task, edit, waking);
    pt_error err;
    if (!e->call)
        destroy(e);
    else if (!start_load(e, &err))
        finish(e, NULL, &err);
}

static void abandon(void *work) {
    edit *e = work;
    wake_next(e);
    e->call = NULL;
    if (e->stage == LOADING)
        pt_load_abandon(e->load);
    if (e->stage != WAKING)
        destroy(e);
}

static void describe(const void *work, cJSON *progress) {
    const edit *e = work;
    cJSON_AddStringToObject(progress, "stage",
                            e->stage == LOADING ? pt_load_stage(e->load) : "waiting");
}

bool pt_command_scene_edit(pt_call *call, pt_error *err) {
    if (!pt_patch_is_given(call->params))
        return pt_fail(err, PT_E_INVALID_PARAMS, "give \"patch\", \"files\" or both");
    edit *e = pt_alloc(1, sizeof *e, err);
    if (!e)
        return false;
    /* The patch is taken, since copying a large one would hold up the loop. */
    *e = (edit){.call = call,
                .patch = cJSON_DetachItemFromObjectCaseSensitive(call->params, "patch")};
    bool must_wait = find_edit_after(call, call->jobs) != NULL;
    if (!pt_call_files(call, &e->uploads, err) || (!must_wait && !start_load(e, err))) {
        destroy(e);
        return false;
    }
    return pt_call_becomes_job(call, &kind, e);
}
