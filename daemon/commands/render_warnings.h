/* The warnings that a render's settings give with its scene. Like its patch's, they fail `strict`.
 */
#pragma once

#include "daemon/scheduler/settings.h"

/* Appends the warnings to the array `list`. */
bool pt_add_render_warnings(const pt_scene *scene, const pt_settings *settings, cJSON *list,
                            pt_error *err);
