/* Numbers the light groups that a graph's lights, materials and environment name. */
#include "daemon/scene/links.h"

uint32_t pt_graph_light_group(const pt_graph *graph, const char *name) {
    for (uint32_t i = 0; name && i < graph->light_group_count; i++)
        if (strcmp(name, graph->light_groups[i]) == 0)
            return i + 1;
    return 0;
}

static bool add_group(pt_graph *graph, const char *name, pt_error *err) {
    if (!name || pt_graph_light_group(graph, name))
        return true;
    if (graph->light_group_count == PT_MAX_LIGHT_GROUPS)
        return pt_fail(err, PT_E_LIMIT, "group: a scene may have at most %u light groups",
                       PT_MAX_LIGHT_GROUPS);
    uint32_t place = graph->light_group_count++;
    for (; place > 0 && strcmp(graph->light_groups[place - 1], name) > 0; place--)
        graph->light_groups[place] = graph->light_groups[place - 1];
    graph->light_groups[place] = name;
    return true;
}

static bool add_groups_of(pt_graph *graph, pt_table_kind kind, pt_error *err) {
    const pt_table *table = graph->tables[kind];
    for (uint32_t i = 0; i < table->count; i++)
        if (!add_group(graph, table->elements[i]->group, err))
            return pt_fail_in(err, "%s.%s", pt_table_names[kind], table->elements[i]->key);
    return true;
}

bool pt_graph_list_light_groups(pt_graph *graph, pt_error *err) {
    return add_group(graph, graph->globals->element.group, err) &&
           add_groups_of(graph, PT_LIGHTS, err) && add_groups_of(graph, PT_MATERIALS, err);
}
