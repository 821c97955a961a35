/* The structure of a graph: the numbers of its objects and materials, and all that follows from
 * their references to each other. Edits that only change values, such as transforms and colours,
 * share it. Private to the graph. */
#pragma once

#include "daemon/scene/graph.h"

typedef struct pt_links {
    pt_counted counted;
    /* From a position in a table to a number. */
    uint32_t *object_numbers, *material_numbers;
    uint32_t *material_ids; /* By number. */
    uint32_t *order;
    pt_graph_use *uses;
    uint32_t use_count;
    bool has_instances;
    pt_timeline timeline;    /* Of the models' channels alone. */
    pt_buffer keyed_objects; /* uint32_t: the numbers of those with keyframes. */
    pt_arena arena;
} pt_links;

/* Fills in all of `objects` but `visible`, `visibility`, `link` and `world`. */
pt_links *pt_links_create(const pt_table *const tables[PT_TABLE_COUNT], pt_graph_object *objects,
                          pt_error *err);
/* Whether the links of the tables `before` also hold for the tables `after`. */
bool pt_links_hold(const pt_table *const before[PT_TABLE_COUNT],
                   const pt_table *const after[PT_TABLE_COUNT]);
/* The number of the object or material that the key `name` refers to, or PT_NO_INDEX for NULL. An
 * error starts with `member`, and names the nearest key. */
bool pt_links_follow(const pt_table *const tables[PT_TABLE_COUNT], const pt_links *links,
                     pt_table_kind table, const char *member, const char *name, uint32_t *number,
                     pt_error *err);

/* The row of a use of a model. */
pt_graph_use *pt_links_find_use(const pt_links *links, const pt_model_use *use);

/* Steps of the above, in animation.c and ids.c. */
bool pt_links_bind_animations(pt_links *links, pt_graph_object *objects, pt_error *err);
/* Replaces each id that is PT_NO_INDEX by a hash of its key. A key may be NULL. */
bool pt_ids_fill(const char *const *keys, uint32_t *ids, size_t count, pt_error *err);

/* In timeline.c. The second fills in a graph's `animated`, `timeline` and `keyed`. */
void pt_timeline_include(pt_timeline *timeline, double first, double last);
bool pt_graph_list_keyframes(pt_graph *graph, pt_error *err);

/* In light_groups.c and light_linking.c. */
bool pt_graph_list_light_groups(pt_graph *graph, pt_error *err);
bool pt_graph_link_lights(pt_graph *graph, pt_error *err);

/* In origin.c. Gives the point that a scene is rendered about, from the objects' world transforms.
 */
pt_point pt_origin_choose(const pt_graph_object *objects, uint32_t count);
