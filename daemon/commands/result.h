/* The keys that the results of many methods share. */
#pragma once

#include "daemon/registry/registry.h"

/* Adds epoch and revision. */
void pt_result_add_versions(cJSON *result, uint64_t epoch, uint64_t revision);
/* Adds spp, target_spp, samples_per_second and seconds_left. */
void pt_result_add_progress(cJSON *result, const pt_accumulation *accumulation);
/* The result of scene.load and scene.edit. */
cJSON *pt_result_for_load(const pt_named_scene *named, const cJSON *warnings);
