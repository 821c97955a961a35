/* From the checked JSON of a material to its typed element. The defaults are the schema's. */
#include "daemon/scene/json/editor.h"

#include "protocol/catalog.h"

static void decode_uv_map(const cJSON *map, float uv_map[2][3]) {
    float scale[2] = {1, 1}, offset[2] = {0, 0};
    pt_json_floats(pt_json_get(map, "scale"), scale, 2);
    pt_json_floats(pt_json_get(map, "offset"), offset, 2);
    double angle = pt_json_number(map, "rotation", 0) * PT_DEGREE;
    float sine = (float)sin(angle), cosine = (float)cos(angle);
    const float rows[2][3] = {{cosine * scale[0], sine * scale[1], offset[0]},
                              {-sine * scale[0], cosine * scale[1], offset[1]}};
    memcpy(uv_map, rows, sizeof rows);
}

/* OBJ and FBX give a bump map a strength, but no unit. Its height is taken from the size that the
 * texture has on the surface, so that the model looks the same at any scale. */
static void decode_bump(pt_scene_material *material, const cJSON *map) {
    const double height_at_full_strength = 0.01;
    material->maps[PT_MAP_BUMP].sampling.nearest = false;
    material->bump_is_relative =
        pt_json_get(map, "picture") && !pt_json_get(pt_entry_of(material)->json, "bump_height");
    if (material->bump_is_relative)
        material->bump_height = (float)(height_at_full_strength *
                                        PT_CLAMP(pt_json_number(map, "strength", 1), -1e6, 1e6));
}

/* A texture in the document, or `false` there, goes before the one that the material's model has.
 */
static void decode_map(const pt_editor *editor, pt_scene_material *material, int which) {
    static const char *const wraps[] = {"repeat", "clamp", "mirror", NULL};
    const pt_element *element = &material->element;
    const cJSON *json = pt_json_get(pt_entry_of(element)->json, pt_map_keys[which]);
    const pt_model *model = NULL;
    if (pt_json_get(json, "picture")) { /* The model's own, as keyframes have placed it. */
        model = element->origin->model;
    } else if (json) {
        const pt_file *file =
            pt_editor_file(editor, pt_json_string(json, "file", ""), PT_ROLE_TEXTURE);
        model = file && pt_file_serves(file, PT_ROLE_TEXTURE, &(pt_error){0}) ? file->model : NULL;
    } else if (element->origin) {
        const cJSON *item = pt_model_use_item(element->origin, PT_MATERIALS, element->index);
        json = pt_json_get(pt_json_get(item, "maps"), pt_map_keys[which]);
        model = json ? element->origin->model : NULL;
    }
    uint32_t image = (uint32_t)pt_json_number(json, "picture", 0);
    if (!model || !model->images[image].texels || model->images[image].kind != PT_IMAGE)
        return;
    pt_material_map *map = &material->maps[which];
    *map = (pt_material_map){
        .file = model,
        .image = image,
        .color_space = pt_color_space_named(pt_json_string(json, "color_space", NULL)),
        .sampling = {.wrap = {pt_json_choice(json, "wrap_u", wraps, PT_WRAP_REPEAT),
                              pt_json_choice(json, "wrap_v", wraps, PT_WRAP_REPEAT), PT_WRAP_CLAMP},
                     .nearest = pt_json_is(json, "filter", "nearest")},
        .second_uvs = pt_json_number(json, "tex_coord", 0) != 0};
    decode_uv_map(json, map->uv_map);
    if (model->images[image].tile_count)
        map->sampling.wrap[0] = map->sampling.wrap[1] = PT_WRAP_CLAMP;
    if (which == PT_MAP_BUMP)
        decode_bump(material, json);
}

static const cJSON *value_of(const cJSON *json, const cJSON *defaults, const char *key) {
    const cJSON *value = pt_json_get(json, key);
    return value ? value : pt_json_get(defaults, key);
}

static pt_vec4 color_from(const cJSON *value) {
    float color[4] = {0, 0, 0, 1};
    pt_json_floats(value, color, 4);
    return pt_v4(color[0], color[1], color[2], color[3]);
}

void pt_decode_material(const pt_editor *editor, pt_scene_material *material) {
    static const char *const alpha_modes[] = {
        [PT_ALPHA_OPAQUE] = "opaque", [PT_ALPHA_MASK] = "mask", [PT_ALPHA_BLEND] = "blend", NULL};
    const cJSON *json = pt_entry_of(material)->json, *defaults = pt_catalog_defaults("material");
#define DECODE_NUMBER(name) material->name = (float)value_of(json, defaults, #name)->valuedouble;
#define DECODE_COLOR(name) material->name = pt_xyz(color_from(value_of(json, defaults, #name)));
#define DECODE_FLAG(name) material->name = cJSON_IsTrue(value_of(json, defaults, #name));
    PT_MATERIAL_NUMBERS(DECODE_NUMBER)
    PT_MATERIAL_COLORS(DECODE_COLOR)
    DECODE_FLAG(multiple_scattering)
    DECODE_FLAG(hair)
    DECODE_FLAG(unlit)
    DECODE_FLAG(shadow_catcher)
    DECODE_FLAG(double_sided)
    material->front_only = pt_json_is(json, "shadow_catcher", "front");
    material->shadow_catcher |= material->front_only;
    material->double_sided &= !material->front_only;
    material->id = (uint32_t)pt_json_number(json, "id", PT_NO_INDEX);
    material->alpha = color_from(value_of(json, defaults, "base_color")).w;
    material->alpha_mode = pt_json_choice(json, "alpha_mode", alpha_modes, PT_ALPHA_OPAQUE);
    material->attenuation_distance = pt_json_number(json, "attenuation_distance", INFINITY);
    for (int which = 0; which < PT_MAP_COUNT; which++)
        decode_map(editor, material, which);
}
