/* The warnings that a render's `time` gives. Like those of its patch, they fail `strict`. */
#pragma once

#include "daemon/scheduler/settings.h"

/* Appends the warnings to the array `list`. */
bool pt_add_time_warnings(const pt_scene *scene, const pt_settings *settings, cJSON *list,
                          pt_error *err);
