#include "daemon/scheduler/light_passes.h"

#include <stdio.h>

static_assert(PT_MAX_LIGHT_PASSES <= PT_FILM_GROUP_TABLE, "each group needs an entry");

void pt_light_groups_add(pt_light_groups *groups, const char *name) {
    if (pt_light_groups_find(groups, name) != PT_NO_INDEX)
        return;
    if (groups->count == PT_MAX_LIGHT_PASSES) {
        groups->overflows = true;
        return;
    }
    uint32_t place = groups->count++;
    for (; place > 0 && strcmp(groups->names[place - 1], name) > 0; place--)
        memcpy(groups->names[place], groups->names[place - 1], PT_GROUP_NAME_SIZE);
    snprintf(groups->names[place], PT_GROUP_NAME_SIZE, "%s", name);
}

void pt_light_groups_add_json(pt_light_groups *groups, const cJSON *passes) {
    if (cJSON_IsString(passes) && pt_starts_with(passes->valuestring, PT_LIGHT_PASS_PREFIX))
        pt_light_groups_add(groups, passes->valuestring + strlen(PT_LIGHT_PASS_PREFIX));
    const cJSON *pass = NULL;
    cJSON_ArrayForEach (pass, passes)
        pt_light_groups_add_json(groups, pass);
}

void pt_light_groups_add_all(pt_light_groups *groups, const pt_light_groups *more) {
    groups->overflows |= more->overflows;
    for (uint32_t i = 0; i < more->count; i++)
        pt_light_groups_add(groups, more->names[i]);
}

uint32_t pt_light_groups_find(const pt_light_groups *groups, const char *name) {
    for (uint32_t i = 0; i < groups->count; i++)
        if (strcmp(groups->names[i], name) == 0)
            return i;
    return PT_NO_INDEX;
}

bool pt_light_groups_equal(const pt_light_groups *a, const pt_light_groups *b) {
    bool same = a->count == b->count;
    for (uint32_t i = 0; same && i < a->count; i++)
        same = strcmp(a->names[i], b->names[i]) == 0;
    return same;
}

bool pt_light_groups_check(const pt_light_groups *groups, pt_error *err) {
    return !groups->overflows ||
           pt_fail(err, PT_E_LIMIT, "aov, passes: a picture may have at most %d light groups",
                   PT_MAX_LIGHT_PASSES);
}

/* The name of the group that kernels know by this number. */
static const char *group_name(const pt_graph *graph, uint32_t number) {
    return number ? graph->light_groups[number - 1] : PT_DEFAULT_GROUP;
}

bool pt_light_groups_check_scene(const pt_light_groups *groups, const pt_scene *scene,
                                 pt_error *err) {
    for (uint32_t i = 0; i < groups->count; i++) {
        pt_nearest nearest = {.wanted = groups->names[i]};
        bool is_found = false;
        for (uint32_t number = 0; number <= scene->graph->light_group_count; number++) {
            is_found |= strcmp(group_name(scene->graph, number), nearest.wanted) == 0;
            pt_nearest_offer(&nearest, group_name(scene->graph, number));
        }
        if (!is_found)
            return pt_scene_no_such("aov, passes", "light group", &nearest, err);
    }
    return true;
}

void pt_light_groups_map(const pt_light_groups *groups, const pt_scene *scene,
                         uint8_t film_groups[PT_FILM_GROUP_TABLE]) {
    for (uint32_t number = 0; number <= scene->graph->light_group_count; number++) {
        uint32_t index = pt_light_groups_find(groups, group_name(scene->graph, number));
        film_groups[number] = index == PT_NO_INDEX ? 0 : (uint8_t)(index + 1);
    }
}
