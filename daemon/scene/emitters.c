#include "daemon/scene/emitters.h"

static bool may_emit(const pt_graph *graph, const pt_scene_material *material) {
    const pt_element *element = &material->element;
    return pt_largest(material->emission) > 0 ||
           (element->keyframes &&
            pt_keyframes_find(element->keyframes, pt_graph_playback(graph, element), NULL,
                              "emission"));
}

bool pt_object_may_emit(const pt_graph *graph, const pt_graph_object *object) {
    for (uint32_t n = 0; n < object->submesh_count; n++) {
        uint32_t material = pt_material_shown(object, pt_object_submesh(object, n));
        if (may_emit(graph, graph->materials[material].material))
            return true;
    }
    return false;
}

bool pt_graph_has_emitter(const pt_graph *graph) {
    for (uint32_t i = 0; i < graph->object_count; i++)
        if (graph->objects[i].may_show && pt_object_may_emit(graph, &graph->objects[i]))
            return true;
    return false;
}

bool pt_graph_has_light(const pt_graph *graph) {
    return graph->environment.kind != PT_ENVIRONMENT_NONE || graph->tables[PT_LIGHTS]->count ||
           pt_graph_has_emitter(graph);
}
