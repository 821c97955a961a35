/* pick: what a view shows at one pixel. */
#include "daemon/commands/handlers.h"

#include <stdlib.h>

typedef struct {
    pt_call *call;
    pt_readback readback;
    pt_output_specs specs;
} pick_job;

static cJSON *key_or_null(const char *key) {
    return key ? cJSON_CreateString(key) : cJSON_CreateNull();
}

static cJSON *describe(const pt_frame *frame) {
    const pt_picked *picked = frame->images->pixels;
    const pt_graph *graph = frame->scene->scene->graph;
    bool hit = picked->object != PT_NONE;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddBoolToObject(json, "hit", hit);
    pt_json_add(json, "object",
                key_or_null(hit ? graph->objects[picked->object].object->element.key : NULL));
    pt_json_add(json, "material",
                key_or_null(hit ? graph->materials[picked->material].material->element.key : NULL));
    pt_json_add(json, "distance", hit ? pt_json_from_float(picked->distance) : cJSON_CreateNull());
    pt_json_add(json, "depth", hit ? pt_json_from_float(picked->depth) : cJSON_CreateNull());
    pt_json_add(json, "position",
                hit ? pt_point_to_json(pt_point_along(graph->origin, pt_widen(picked->position), 1))
                    : cJSON_CreateNull());
    pt_json_add(json, "normal",
                hit ? pt_point_to_json(pt_widen(picked->normal)) : cJSON_CreateNull());
    pt_result_add_versions(json, frame->epoch, frame->revision);
    return json;
}

static void read_back(pt_readback *readback, const pt_frame *frame, const pt_error *err) {
    pick_job *job = PT_OWNER(readback, pick_job, readback);
    if (frame) {
        pt_frame own = *frame;
        cJSON *result = describe(frame);
        pt_frame_free(&own);
        pt_call_reply(job->call, result);
    } else {
        pt_call_finish(job->call, NULL, err);
    }
    free(job);
}

static void abandon_pick(void *work) {
    pt_readback_abandon(&((pick_job *)work)->readback);
    free(work);
}

bool pt_command_pick(pt_call *call, pt_error *err) {
    static const pt_job_kind kind = {.abandon = abandon_pick, .stage = "rendering"};
    pt_view_setup setup;
    if (!pt_call_view_setup(call, &setup, err))
        return false;
    pt_rectangle pixel = {.left = (uint32_t)pt_json_number(call->params, "x", 0),
                          .top = (uint32_t)pt_json_number(call->params, "y", 0),
                          .width = 1,
                          .height = 1};
    pt_rectangle whole = pt_settings_whole(&setup.settings);
    if (pixel.left >= whole.width || pixel.top >= whole.height)
        return pt_fail(err, PT_E_INVALID_PARAMS, "x, y: the view's picture is %u x %u", whole.width,
                       whole.height);
    pick_job *job = pt_alloc(1, sizeof *job, err);
    if (!job)
        return false;
    const pt_view *view = pt_call_put_view(call, &setup, err);
    if (!view) {
        free(job);
        return false;
    }
    *job = (pick_job){
        .call = call,
        .readback = {.specs = &job->specs, .account = call->account, .finished = read_back},
        .specs = {.count = 1, .picked = pixel}};
    pt_readback_start(&job->readback, view->accumulation);
    return pt_call_becomes_job(call, &kind, job);
}
