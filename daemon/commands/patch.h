/* The `patch`, `files` and `strict` of a render, a sweep or a variant: a change to the scene that
 * lasts only as long as that request. */
#pragma once

#include "daemon/commands/call.h"
#include "daemon/registry/load.h"

/* Whether the parameters change the scene. `files` alone counts as an empty patch. */
static inline bool pt_patch_is_given(const cJSON *params) {
    return pt_json_get(params, "patch") || pt_json_get(params, "files");
}

/* Starts to make the patched scene. `params` are the call's or a variant's, and `load` names the
 * base scene and the callback. */
pt_load *pt_patch_start(const pt_call *call, const cJSON *params, pt_load_params load,
                        pt_error *err);

/* Of the patched scene's `warnings`, a new array of those that the patch brought: all that `base`
 * does not have, and those of `base` that are among `inherited`, the warnings that an earlier patch
 * of the same request brought. `inherited` may be NULL. */
cJSON *pt_patch_warnings(const pt_shared_scene *base, const cJSON *warnings, const cJSON *inherited,
                         pt_error *err);
