#include "daemon/scene/compile.h"

bool pt_compile(pt_compiled *compiled, pt_error *err) {
    if (!pt_compile_materials(compiled, err) || !pt_compile_geometry(compiled, err) ||
        !pt_compile_environment(compiled, err))
        return false;
    pt_scene_data *data = &compiled->data;
    data->textures = PT_ITEMS(compiled->textures, pt_texture_data);
    data->texture_count = PT_ITEM_COUNT(compiled->textures, pt_texture_data);
    data->arrays.nodes = PT_ITEMS(compiled->forest.nodes, pt_node);
    data->counts.nodes = PT_ITEM_COUNT(compiled->forest.nodes, pt_node);
    data->arrays.primitives = PT_ITEMS(compiled->forest.primitives, pt_primitive);
    data->counts.primitives = PT_ITEM_COUNT(compiled->forest.primitives, pt_primitive);
    return true;
}

void pt_compiled_free(pt_compiled *compiled) {
    pt_arena_free(&compiled->arena);
    pt_buffer_free(&compiled->textures);
    pt_buffer_free(&compiled->lights);
    pt_map_free(&compiled->texture_numbers);
    pt_forest_free(&compiled->forest);
}
