/* The parameters that many methods share, turned into the scenes, views and uploads that they name.
 * Loop thread only. */
#pragma once

#include "daemon/commands/call.h"

/* The value of `scene` or `view`. */
static inline const char *pt_name_param(const pt_call *call, const char *key) {
    return pt_json_string(call->params, key, "default");
}

/* The scene of this name. Fails if the call has an `if_hash` that is not the scene's. */
pt_named_scene *pt_call_scene(const pt_call *call, const char *name, pt_error *err);
/* The setup that the call's view has, or would start with, on the scene that the call names. */
bool pt_call_view_setup(const pt_call *call, pt_view_setup *setup, pt_error *err);
/* Gives the call's view this setup, and makes the view if it does not exist. */
pt_view *pt_call_put_view(const pt_call *call, const pt_view_setup *setup, pt_error *err);
/* The call's view, for a method that only reads it and so must not move it to another scene. */
pt_view *pt_call_view(const pt_call *call, pt_error *err);

/* The uploads that `files` names, for the caller to release. *set is NULL without `files`. */
bool pt_files_param(pt_uploads *uploads, const cJSON *params, pt_upload_set **set, pt_error *err);

static inline bool pt_call_files(const pt_call *call, pt_upload_set **set, pt_error *err) {
    return pt_files_param(call->uploads, call->params, set, err);
}

/* Lays the settings and the `camera` that `params` has over the setup. */
bool pt_view_setup_merge(pt_view_setup *setup, const cJSON *params, pt_error *err);
/* Gives a scene or a view the call's `ttl`, if the call has one. */
void pt_apply_ttl(const pt_call *call, pt_entry *entry);
