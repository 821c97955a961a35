/* Sets of light groups, by the names that their passes have after "light:". */
#pragma once

#include "daemon/scene/scene.h"

#define PT_LIGHT_PASS_PREFIX "light:"
/* The name for all light that has no group. */
#define PT_DEFAULT_GROUP "default"

enum { PT_GROUP_NAME_SIZE = 64, PT_MAX_LIGHT_PASSES = PT_MAX_LIGHT_GROUPS + 1 };

/* Starts zeroed. */
typedef struct {
    uint32_t count;
    bool overflows; /* Some names found no room: see pt_light_groups_check. */
    char names[PT_MAX_LIGHT_PASSES][PT_GROUP_NAME_SIZE]; /* Sorted by strcmp. */
} pt_light_groups;

void pt_light_groups_add(pt_light_groups *groups, const char *name);
/* Adds the groups among `passes`, which is one pass's name or an array of names. */
void pt_light_groups_add_json(pt_light_groups *groups, const cJSON *passes);
void pt_light_groups_add_all(pt_light_groups *groups, const pt_light_groups *more);
/* The name's index, or PT_NO_INDEX. */
uint32_t pt_light_groups_find(const pt_light_groups *groups, const char *name);
bool pt_light_groups_equal(const pt_light_groups *a, const pt_light_groups *b);

/* Fails if more groups were added than a set holds. */
bool pt_light_groups_check(const pt_light_groups *groups, pt_error *err);
/* Fails for a group that the scene does not have, whose pass would be black. */
bool pt_light_groups_check_scene(const pt_light_groups *groups, const pt_scene *scene,
                                 pt_error *err);
/* Fills in pt_kernel_settings.film_groups, for a film that has these groups. */
void pt_light_groups_map(const pt_light_groups *groups, const pt_scene *scene,
                         uint8_t film_groups[PT_FILM_GROUP_TABLE]);
