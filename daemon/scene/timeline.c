/* What a graph's keyframes add up to: the times that they span, and the elements that a new time
 * changes in more than their places. */
#include "daemon/scene/links.h"

static bool is_any_of(const char *key, const char *const *keys) {
    while (*keys && strcmp(key, *keys) != 0)
        keys++;
    return *keys != NULL;
}

bool pt_curve_is_motion(int table, const pt_curve *curve) {
    static const char *const of_objects[] = {"translation", "rotation", "scale",
                                             "matrix",      "weights",  NULL};
    static const char *const of_lights[] = {"position", "direction", "up", NULL};
    /* A model's own transforms and weights come as channels. */
    bool is_given = curve->animation == PT_NO_INDEX;
    return !curve->group &&
           ((table == PT_OBJECTS && is_given && is_any_of(curve->key, of_objects)) ||
            (table == PT_LIGHTS && is_any_of(curve->key, of_lights)));
}

void pt_timeline_include(pt_timeline *timeline, double first, double last) {
    timeline->start = timeline->has_keyframes ? fmin(timeline->start, first) : first;
    timeline->duration = fmax(timeline->duration, last);
    timeline->has_keyframes = true;
}

static void include_curves(pt_timeline *timeline, const pt_keyframes *keyframes,
                           pt_playback playback) {
    for (const pt_curve *c = NULL; (c = pt_keyframes_next(keyframes, playback, c));) {
        pt_timeline_include(timeline, c->times[0], c->times[c->count - 1]);
        timeline->loops |= c->animation != PT_NO_INDEX && playback[c->animation] > 0;
    }
}

static void add_element(pt_graph *graph, int table, const pt_element *element, pt_buffer *keyed) {
    if (!element->keyframes)
        return;
    pt_playback playback = pt_graph_playback(graph, element);
    include_curves(&graph->timeline, element->keyframes, playback);
    bool has_values = false;
    for (const pt_curve *c = NULL; (c = pt_keyframes_next(element->keyframes, playback, c));) {
        graph->animated = true;
        has_values |= !pt_curve_is_motion(table, c);
    }
    pt_keyed_element row = {.table = table, .element = element, .playback = playback};
    if (has_values)
        pt_buffer_append(keyed, &row, sizeof row);
}

bool pt_graph_list_keyframes(pt_graph *graph, pt_error *err) {
    const pt_links *links = graph->links;
    graph->timeline = links->timeline;
    graph->animated = links->timeline.has_keyframes;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(links->keyed_objects, uint32_t); i++)
        add_element(graph, PT_OBJECTS,
                    &graph->objects[PT_ITEMS(links->keyed_objects, uint32_t)[i]].object->element,
                    &graph->keyed);
    for (int table = PT_MATERIALS; table < PT_TABLE_COUNT; table++)
        for (uint32_t i = 0; i < graph->tables[table]->count; i++)
            add_element(graph, table, graph->tables[table]->elements[i], &graph->keyed);
    add_element(graph, PT_TABLE_COUNT, &graph->globals->element, &graph->keyed);
    include_curves(&graph->timeline, graph->globals->camera_keyframes, NULL);
    for (const pt_graph_use *row = graph->uses; row < graph->uses + graph->use_count; row++)
        for (uint32_t i = 0; i < row->use->camera_count; i++)
            include_curves(&graph->timeline, row->use->cameras[i].keyframes, row->playback);
    return pt_buffer_check(&graph->keyed, err);
}
