/* view.delete and scene.unload. They act at once, but reply only when the memory is back, so that
 * the client's next request finds room. */
#include "daemon/commands/handlers.h"

#include <stdlib.h>

typedef struct {
    pt_disposal waiter;
    pt_call *call;
    const char *noun; /* "view" or "scene": the parameter, and the result's key. */
} removal;

static bool reply(pt_call *call, const char *noun) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, noun, pt_name_param(call, noun));
    return pt_call_reply(call, result);
}

static void all_gone(pt_disposal *waiter) {
    removal *r = PT_OWNER(waiter, removal, waiter);
    reply(r->call, r->noun);
    free(r);
}

static void abandon(void *work) {
    pt_disposals_stop_waiting(&((removal *)work)->waiter);
    free(work);
}

static bool reply_when_freed(pt_call *call, const char *noun) {
    static const pt_job_kind kind = {.abandon = abandon, .stage = "freeing"};
    pt_disposals *disposals = &call->registry->disposals;
    removal *r = pt_disposals_are_pending(disposals) ? malloc(sizeof *r) : NULL;
    if (!r) /* Nothing is being freed, or there is no memory to wait with. */
        return reply(call, noun);
    *r = (removal){.waiter.all_gone = all_gone, .call = call, .noun = noun};
    pt_disposals_await(disposals, &r->waiter);
    return pt_call_becomes_job(call, &kind, r);
}

bool pt_command_view_delete(pt_call *call, pt_error *err) {
    pt_view *view = pt_registry_find_view(call->registry, pt_name_param(call, "view"), err);
    if (!view)
        return false;
    pt_registry_delete_view(call->registry, view);
    return reply_when_freed(call, "view");
}

bool pt_command_scene_unload(pt_call *call, pt_error *err) {
    pt_named_scene *named = pt_call_scene(call, pt_name_param(call, "scene"), err);
    if (!named)
        return false;
    pt_registry_unload_scene(call->registry, named);
    return reply_when_freed(call, "scene");
}
