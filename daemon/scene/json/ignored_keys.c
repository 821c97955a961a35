/* Warns of keys that the schema accepts, and that have no effect beside the document's other keys.
 *
 * Only what the document's author chose counts: not a default, and not a value that a model file
 * filled in. An author who writes a factor of 0 has turned its layer off on purpose, as a sweep of
 * that factor does, so the layer's other keys then get no warning. */
#include "daemon/scene/json/camera.h"
#include "daemon/scene/json/editor.h"

#include "daemon/scene/animation.h"
#include "daemon/scene/emitters.h"
#include "protocol/catalog.h"

#include <stdlib.h>

#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The entry that is being checked. */
typedef struct {
    const pt_graph *graph;
    int kind;
    const pt_element *element;
    const cJSON *json, *from_file, *defaults;
    pt_warnings *warnings;
} subject;

static bool has_keyframes(const subject *s, const char *key) {
    return pt_keyframes_find(s->element->keyframes, NULL, NULL, key) != NULL;
}

static bool is_authored(const subject *s, const char *key) {
    const cJSON *value = pt_json_get(s->json, key);
    return has_keyframes(s, key) ||
           (value && !cJSON_Compare(value, pt_json_get(s->from_file, key), true));
}

/* `false` only removes a texture or an animation. */
static bool is_chosen(const subject *s, const char *key) {
    const cJSON *value = pt_json_get(s->json, key);
    return has_keyframes(s, key) || (is_authored(s, key) && !cJSON_IsFalse(value) &&
                                     !cJSON_Compare(value, pt_json_get(s->defaults, key), true));
}

static void warn(const subject *s, const char *key, const char *when) {
    pt_warn(s->warnings, "%s.%.200s.%s has no effect %s", pt_table_names[s->kind], s->element->key,
            key, when);
}

static void warn_of_chosen(const subject *s, const char *const *keys, const char *when) {
    for (; *keys; keys++)
        if (is_chosen(s, *keys))
            warn(s, *keys, when);
}

/* For keys that need `factor`, whose value is `value`, to be above 0. */
static void check_factor(const subject *s, const char *factor, float value,
                         const char *const *keys) {
    if (value > 0 || is_authored(s, factor))
        return;
    for (; *keys; keys++)
        if (is_chosen(s, *keys))
            pt_warn(s->warnings, "materials.%.200s.%s has no effect while %s is 0", s->element->key,
                    *keys, factor);
}

static void check_alpha(const subject *s, const pt_scene_material *m) {
    if (is_authored(s, "alpha_mode") && m->alpha_mode == PT_ALPHA_OPAQUE)
        return;
    if (m->alpha_mode != PT_ALPHA_MASK)
        warn_of_chosen(s, KEYS("alpha_cutoff"), "unless alpha_mode is \"mask\"");
    if (m->alpha_mode != PT_ALPHA_OPAQUE)
        return;
    const char *when = "unless alpha_mode is \"mask\" or \"blend\"";
    warn_of_chosen(s, KEYS("alpha_texture"), when);
    if (m->alpha < 1 && is_authored(s, "base_color"))
        warn(s, "base_color's alpha", when);
}

static void check_interior(const subject *s, const pt_scene_material *m) {
    const char *const *keys = KEYS("attenuation_color", "attenuation_distance", "scatter_albedo",
                                   "scatter_anisotropy", "dispersion");
    if (has_keyframes(s, "thickness") || has_keyframes(s, "attenuation_distance") ||
        has_keyframes(s, "attenuation_color"))
        return;
    if (!(m->transmission > 0 || m->diffuse_transmission > 0)) {
        if (!is_authored(s, "diffuse_transmission"))
            check_factor(s, "transmission", 0, keys);
    } else if (m->thickness == 0) {
        warn_of_chosen(s, keys, "in a thin wall, whose thickness is 0");
    } else if (!isfinite(m->attenuation_distance)) {
        warn_of_chosen(s, KEYS("attenuation_color", "scatter_albedo", "scatter_anisotropy"),
                       "without an attenuation_distance");
    } else if (pt_same(m->attenuation_color, pt_splat(1))) {
        warn_of_chosen(s, KEYS("scatter_albedo", "scatter_anisotropy"),
                       "while attenuation_color is white, since no light is then scattered");
    } else {
        check_factor(s, "scatter_albedo", pt_largest(m->scatter_albedo),
                     KEYS("scatter_anisotropy"));
    }
}

static void check_layers(const subject *s, const pt_scene_material *m) {
    check_factor(s, "metallic", m->metallic, KEYS("metallic_texture"));
    check_factor(s, "transmission", m->transmission, KEYS("transmission_texture"));
    check_factor(s, "diffuse_transmission", m->diffuse_transmission,
                 KEYS("diffuse_transmission_color", "diffuse_transmission_texture",
                      "diffuse_transmission_color_texture"));
    check_factor(s, "clearcoat", m->clearcoat,
                 KEYS("clearcoat_roughness", "clearcoat_texture", "clearcoat_roughness_texture",
                      "clearcoat_normal_texture"));
    check_factor(s, "sheen_color", pt_largest(m->sheen_color),
                 KEYS("sheen_roughness", "sheen_color_texture", "sheen_roughness_texture"));
    check_factor(s, "anisotropy_strength", m->anisotropy_strength,
                 KEYS("anisotropy_rotation", "anisotropy_texture"));
    check_factor(s, "iridescence", m->iridescence,
                 KEYS("iridescence_ior", "iridescence_thickness_maximum", "iridescence_texture",
                      "iridescence_thickness_texture"));
    if (!m->maps[PT_MAP_THIN_FILM_THICKNESS].file &&
        !is_authored(s, "iridescence_thickness_texture"))
        warn_of_chosen(s, KEYS("iridescence_thickness_minimum"),
                       "without an iridescence_thickness_texture");
    if (!m->maps[PT_MAP_NORMAL].file && !is_authored(s, "normal_texture"))
        warn_of_chosen(s, KEYS("normal_scale"), "without a normal_texture");
    if (!m->maps[PT_MAP_COAT_NORMAL].file && !is_authored(s, "clearcoat_normal_texture"))
        warn_of_chosen(s, KEYS("clearcoat_normal_scale"), "without a clearcoat_normal_texture");
    check_factor(s, "subsurface", m->subsurface,
                 KEYS("subsurface_radius", "subsurface_anisotropy"));
    check_factor(s, "subsurface_radius", pt_largest(m->subsurface_radius), KEYS("subsurface"));
    if (m->transmission == 1 && !m->maps[PT_MAP_TRANSMISSION].file)
        warn_of_chosen(s, KEYS("subsurface"), "while transmission is 1");
    bool is_all_metal = m->metallic == 1 && !m->maps[PT_MAP_METALLIC_ROUGHNESS].file &&
                        !m->maps[PT_MAP_METALLIC].file;
    if (is_all_metal && !is_authored(s, "metallic"))
        warn_of_chosen(s, KEYS("transmission", "diffuse_transmission", "subsurface"),
                       "while metallic is 1");
    /* glTF does define anisotropic glass, so a file's own values get this warning too. */
    if (m->anisotropy_strength > 0 && m->transmission > 0 && !is_all_metal)
        warn(s, "anisotropy_strength", "on glass");
}

static void check_maps(const subject *s, const pt_scene_material *m) {
    if (!m->maps[PT_MAP_BUMP].file && !is_authored(s, "bump_texture"))
        warn_of_chosen(s, KEYS("bump_height"), "without a bump_texture");
    if (pt_json_is(pt_json_get(s->json, "bump_texture"), "filter", "nearest"))
        warn(s, "bump_texture.filter", "on heights, which are always filtered");
    for (int i = 0; i < PT_MAP_COUNT; i++) {
        const pt_material_map *map = &m->maps[i];
        const cJSON *json = pt_json_get(s->json, pt_map_keys[i]);
        if (map->file && map->file->images[map->image].tile_count &&
            (pt_json_is(json, "wrap_u", "mirror") || pt_json_is(json, "wrap_v", "mirror")))
            pt_warn(s->warnings, "materials.%.200s.%s: \"mirror\" has no effect on UDIM tiles",
                    s->element->key, pt_map_keys[i]);
    }
}

static void check_material(const subject *s, const pt_scene_material *m) {
    check_alpha(s, m);
    check_maps(s, m);
    check_factor(s, "emission", pt_largest(m->emission), KEYS("emissive_texture", "group"));
    if (m->hair)
        check_factor(s, "hair_melanin", m->hair_melanin, KEYS("hair_redness"));
    else
        warn_of_chosen(
            s, KEYS("hair_radial_roughness", "hair_cuticle_angle", "hair_melanin", "hair_redness"),
            "unless hair is true");
    if (!m->unlit && !m->shadow_catcher && !m->hair) {
        check_interior(s, m);
        check_layers(s, m);
        return;
    }
    const char *when = m->shadow_catcher ? "on a shadow catcher, which is matte"
                       : m->unlit        ? "on an unlit material"
                                         : "on hair";
    warn_of_chosen(s,
                   KEYS("metallic", "transmission", "diffuse_transmission", "clearcoat",
                        "sheen_color", "iridescence", "anisotropy_strength", "subsurface"),
                   when);
    if (!m->unlit && !m->shadow_catcher) {
        warn_of_chosen(s, KEYS("specular", "roughness_texture", "metallic_roughness_texture"),
                       when);
        return;
    }
    warn_of_chosen(s, KEYS("hair"), when);
    if (m->specular > 0 && m->roughness < 1)
        warn_of_chosen(s, KEYS("specular", "roughness"), when);
    if (m->shadow_catcher)
        warn_of_chosen(s, KEYS("unlit"), "where the camera sees a shadow catcher");
}

static void check_light(const subject *s, const pt_scene_light *light) {
    if (!light->dome)
        warn_of_chosen(s, KEYS("rotation"), "unless the type is \"dome\"");
    else
        warn_of_chosen(s, KEYS("position", "direction", "radius", "range", "visibility"),
                       "on a dome");
    if (light->type == PT_SUN_LIGHT)
        warn_of_chosen(s, KEYS("position", "radius", "range"),
                       "on a sun, which has only a direction and an angle");
    else
        warn_of_chosen(s, KEYS("angle"), "unless the type is \"sun\"");
    if (light->type == PT_POINT_LIGHT)
        warn_of_chosen(s, KEYS("direction"), "unless the type is \"spot\", \"sun\" or \"area\"");
    if (light->type == PT_AREA_LIGHT)
        warn_of_chosen(s, KEYS("radius", "range"), "on an area light, which has a size");
    else
        warn_of_chosen(s, KEYS("shape", "size", "up", "spread"), "unless the type is \"area\"");
    bool has_disc = light->type == PT_SUN_LIGHT && (light->angle > 0 || has_keyframes(s, "angle"));
    if (light->type != PT_AREA_LIGHT && !has_disc && !light->dome &&
        !(pt_visibility_over(light->visibility, PT_RAY_CAMERA) & PT_RAY_CAMERA))
        warn(s, "visibility.camera", "unless it is an area light, or a sun with an angle");
    if (light->type != PT_SPOT_LIGHT)
        warn_of_chosen(s, KEYS("inner_cone_angle", "outer_cone_angle"),
                       "unless the type is \"spot\"");
    else if (light->inner_cone_angle > light->outer_cone_angle)
        warn_of_chosen(s, KEYS("inner_cone_angle"), "beyond outer_cone_angle");
}

/* Someone who writes 0 and then 360 degrees wants a spin, but those are one rotation. */
static void check_whole_turns(const subject *s) {
    const cJSON *list = pt_json_get(pt_json_get(s->json, "keyframes"), "rotation");
    for (const cJSON *from = list ? list->child : NULL; from && from->next; from = from->next) {
        double a[4], b[4];
        if (pt_json_doubles(from, a, 4) != 3 || pt_json_doubles(from->next, b, 4) != 3)
            continue;
        if (fmax(fabs(a[0] - b[0]), fmax(fabs(a[1] - b[1]), fabs(a[2] - b[2]))) < 360)
            continue;
        pt_warn(s->warnings,
                "objects.%.200s.keyframes.rotation: a whole turn between two keyframes has no "
                "effect, since slerp takes the short way; put them less than 180 degrees apart",
                s->element->key);
        return;
    }
}

static void check_object(const subject *s, const pt_object *object, pt_warnings *when_timed) {
    check_whole_turns(s);
    if (!object->use)
        warn_of_chosen(s, KEYS("variant", "animation", "loop", "light_scale"),
                       "on an object without a file");
    if (!object->use || !object->use->model->is_stage)
        warn_of_chosen(s, KEYS("purposes", "subdivision"), "unless the file is a USD stage");
    if (object->element.origin || !(object->use || object->geometry))
        warn_of_chosen(s, KEYS("fit", "up_axis"),
                       "on an object without a shape or file of its own");
    if (!object->element.origin || !pt_is_points(object->geometry) ||
        object->geometry->mesh->submeshes->radii)
        warn_of_chosen(s, KEYS("point_radius"),
                       "unless it is a file's node whose points have no radii");
    bool has_spare_weight = false;
    for (uint32_t i = object->weight_count ? pt_morph_target_count(object->geometry) : 0;
         i < object->weight_count; i++)
        has_spare_weight |= object->weights[i] != 0;
    if (has_spare_weight ||
        (has_keyframes(s, "weights") && !pt_morph_target_count(object->geometry)))
        warn(s, "weights", "beyond the morph targets of the object's own mesh");
    if (!object->element.origin || !(object->skin || s->graph->animated))
        return;
    const pt_graph_object *row = pt_graph_find_object(s->graph, object->element.key);
    if (object->skin && row->deforms)
        warn_of_chosen(s, KEYS("translation", "rotation", "scale", "matrix"),
                       "on a skinned mesh, which follows its joints; move the file's object");
    static const char *const properties[PT_PROPERTY_COUNT] = {"translation", "rotation", "scale",
                                                              "weights"};
    subject timed = *s;
    timed.warnings = when_timed;
    for (pt_property i = 0; row->tracks && i < PT_PROPERTY_COUNT; i++)
        if (row->tracks->properties[i].channel && is_authored(s, properties[i]) &&
            !has_keyframes(s, properties[i]))
            warn(&timed, properties[i], "with a time, since the file's animation replaces it");
}

static void check_camera(const cJSON *json, pt_warnings *warnings) {
    /* A request with such a camera is refused, but a stored document must still load. */
    pt_error fault;
    if (!pt_camera_check_matrices(json, &fault))
        pt_warn(warnings, "camera.%s", fault.message);
    if (pt_json_get(json, "matrix") && pt_json_get(json, "extrinsics"))
        pt_warn(warnings, "camera.matrix has no effect beside extrinsics");
    bool is_panorama = pt_json_is(json, "projection", "panoramic");
    bool has_f_stop = pt_json_number(json, "f_stop", 0) > 0;
    if (is_panorama && pt_json_number(json, "aperture", 0) > 0)
        pt_warn(warnings, "camera.aperture has no effect in a panorama");
    if (is_panorama && has_f_stop)
        pt_warn(warnings, "camera.f_stop has no effect in a panorama");
    pt_point shift = pt_json_point(json, "shift", 0);
    if (is_panorama && (shift.x != 0 || shift.y != 0))
        pt_warn(warnings, "camera.shift has no effect in a panorama");
    /* A camera that is copied from a reply has a matrix, and these whether or not they apply. */
    if (pt_json_get(json, "matrix"))
        return;
    const cJSON *intrinsics = pt_json_get(json, "intrinsics");
    const char *lens = is_panorama                               ? "in a panorama"
                       : intrinsics && !cJSON_IsNull(intrinsics) ? "beside intrinsics"
                                                                 : NULL;
    bool has_focal_length = pt_json_get(json, "focal_length");
    if (pt_json_get(json, "fov") && (lens || has_focal_length))
        pt_warn(warnings, "camera.fov has no effect %s", lens ? lens : "beside focal_length");
    if (has_focal_length && lens && (is_panorama || !has_f_stop))
        pt_warn(warnings, "camera.focal_length has no effect %s", lens);
    if (!is_panorama && has_f_stop && pt_json_get(json, "aperture"))
        pt_warn(warnings, "camera.aperture has no effect beside f_stop");
}

static void check_environment(const cJSON *environment, const char *key, pt_warnings *warnings) {
    if (pt_json_is(environment, "projection", "cube") && !pt_json_get(environment, "file") &&
        !pt_json_get(environment, "faces"))
        pt_warn(warnings, "%s.projection has no effect without a file", key);
    if (pt_json_get(environment, "color_space") && !pt_json_get(environment, "file") &&
        !pt_json_get(environment, "faces"))
        pt_warn(warnings, "%s.color_space has no effect without a file", key);
}

static void check_top_level(const cJSON *json, pt_warnings *warnings) {
    const cJSON *environment = pt_json_get(json, "environment");
    check_environment(environment, "environment", warnings);
    check_environment(pt_json_get(environment, "backdrop"), "environment.backdrop", warnings);
    check_camera(pt_json_get(json, "camera"), warnings);
}

static void check_entry(pt_document *out, int kind, const pt_element *element) {
    static const char *const definitions[PT_ENTRY_KIND_COUNT] = {
        [PT_OBJECTS] = "object", [PT_MATERIALS] = "material", [PT_LIGHTS] = "light"};
    subject s = {.graph = out->graph,
                 .kind = kind,
                 .element = element,
                 .json = pt_entry_of(element)->json,
                 .defaults = definitions[kind] ? pt_catalog_defaults(definitions[kind]) : NULL,
                 .warnings = &out->warnings};
    if (element->origin)
        s.from_file =
            pt_json_get(pt_model_use_item(element->origin, kind, element->index), "values");
    const pt_scene_medium *medium = (const void *)element;
    if (kind == PT_OBJECTS)
        check_object(&s, (const void *)element, &out->warnings_when_timed);
    else if (kind == PT_MATERIALS)
        check_material(&s, (const void *)element);
    else if (kind == PT_LIGHTS)
        check_light(&s, (const void *)element);
    else if (kind == PT_MEDIA && medium->parent && !medium->grid && !medium->has_bounds)
        warn(&s, "parent", "on the place of a medium without bounds, which fills the scene");
    else if (kind == PT_MEDIA && medium->parent &&
             pt_graph_find_object(s.graph, medium->parent)->instancer != PT_NO_INDEX)
        pt_warn(
            s.warnings,
            "media.%.200s appears once, since its parent's instances have no effect on a medium",
            element->key);
}

static size_t warning_bytes(const pt_document *document) {
    return document->warnings.texts.size + document->warnings_when_timed.texts.size;
}

/* Whether only the entries that the edit touches can have ignored keys. Animations, skins and
 * instances are bound in the links, so other links may give any object or medium some. */
static bool drafts_suffice(const pt_editor *editor, const pt_graph *graph, int kind) {
    const pt_document *base = editor->base;
    bool needs_links =
        (kind == PT_OBJECTS && graph->animated) || (kind == PT_MEDIA && graph->has_instances);
    return base && !base->has_ignored_keys[kind] &&
           (!needs_links || base->graph->links == graph->links);
}

/* An edit checks only its own entries. If those have warnings, the whole table is checked, so that
 * the warnings come in the order of a fresh load. */
static void check_table(const pt_editor *editor, pt_document *document, int kind) {
    size_t plain = document->warnings.texts.size, timed = document->warnings_when_timed.texts.size;
    if (drafts_suffice(editor, document->graph, kind)) {
        for (uint32_t i = 0; i < pt_draft_count(editor, kind); i++)
            if (pt_draft_at(editor, kind, i)->element)
                check_entry(document, kind, pt_draft_at(editor, kind, i)->element);
        if (warning_bytes(document) == plain + timed)
            return;
        pt_buffer_truncate(&document->warnings.texts, plain);
        pt_buffer_truncate(&document->warnings_when_timed.texts, timed);
    }
    const pt_table *table = document->graph->tables[kind];
    for (uint32_t i = 0; i < table->count; i++)
        check_entry(document, kind, table->elements[i]);
    document->has_ignored_keys[kind] = warning_bytes(document) > plain + timed;
}

enum { FIRST_UVS = 1, SECOND_UVS = 2, IS_EXACT = 4 };

static bool is_one_color(const pt_image_data *image) {
    size_t texel = pt_texel_size(image), size = texel * image->width * image->height;
    return memcmp(image->texels, (const char *)image->texels + texel, size - texel) == 0;
}

/* A texture of one colour looks the same without coordinates. Finding that out may read the whole
 * image, so it is done only with `exact`. */
static uint8_t uv_sets_needed(const pt_scene_material *material, bool exact) {
    uint8_t sets = 0;
    for (const pt_material_map *map = material->maps; map < material->maps + PT_MAP_COUNT; map++)
        if (map->file && !(exact && is_one_color(&map->file->images[map->image])))
            sets |= map->second_uvs ? SECOND_UVS : FIRST_UVS;
    return sets;
}

static bool same_images(const pt_scene_material *a, const pt_scene_material *b) {
    bool same = true;
    for (int which = 0; which < PT_MAP_COUNT; which++) {
        const pt_material_map *p = &a->maps[which], *q = &b->maps[which];
        same &= p->file == q->file && p->image == q->image && p->second_uvs == q->second_uvs;
    }
    return same;
}

/* A key that the material cannot honour on curves, or on all that is not curves; or NULL. */
static const char *unsuited_key(const pt_scene_material *m, bool is_curves) {
    if (!is_curves)
        return m->hair ? "hair" : NULL;
    return m->maps[PT_MAP_NORMAL].file               ? "normal_texture"
           : m->maps[PT_MAP_BUMP].file               ? "bump_texture"
           : m->maps[PT_MAP_COAT_NORMAL].file        ? "clearcoat_normal_texture"
           : m->hair                                 ? NULL
           : m->subsurface > 0                       ? "subsurface"
           : m->thickness > 0 && m->transmission > 0 ? "thickness"
                                                     : NULL;
}

/* Gives one warning for each material that is on a kind of primitive which it does not suit. */
static bool check_primitives(const pt_graph *graph, pt_warnings *warnings, pt_error *err) {
    bool *was_warned_of = pt_alloc(graph->material_count, sizeof *was_warned_of, err);
    if (!was_warned_of)
        return false;
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        for (uint32_t k = 0; object->visible && k < object->submesh_count; k++) {
            const pt_submesh *submesh = pt_object_submesh(object, k);
            uint32_t number = pt_material_shown(object, submesh);
            const pt_scene_material *m = graph->materials[number].material;
            const char *key = unsuited_key(m, pt_strand_count(submesh));
            if (!key || was_warned_of[number])
                continue;
            pt_warn(warnings, "materials.%.200s.%s has no effect on objects.%.200s, which is %s",
                    m->element.key, key, object->object->element.key,
                    pt_strand_count(submesh) ? "curves" : "not curves");
            was_warned_of[number] = true;
        }
    }
    free(was_warned_of);
    return true;
}

/* Gives one warning for each material whose textures lie on a mesh without their coordinates. */
static bool check_uvs(const pt_graph *graph, pt_warnings *warnings, pt_error *err) {
    uint8_t *needed = pt_alloc(graph->material_count, sizeof *needed, err), any = 0;
    if (!needed)
        return false;
    for (uint32_t i = 0; i < graph->material_count; i++) {
        needed[i] = uv_sets_needed(graph->materials[i].material, false);
        any |= needed[i];
    }
    for (uint32_t i = 0; any && i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        for (uint32_t k = 0; object->visible && object->submeshes && k < object->submesh_count;
             k++) {
            const pt_submesh *submesh = &object->submeshes[k];
            if (submesh->is_points)
                continue;
            uint32_t material = pt_material_shown(object, submesh);
            unsigned absent =
                (submesh->uvs ? 0 : FIRST_UVS) | (submesh->second_uvs ? 0 : SECOND_UVS);
            if ((needed[material] & absent) && !(needed[material] & IS_EXACT))
                needed[material] =
                    IS_EXACT | uv_sets_needed(graph->materials[material].material, true);
            unsigned missing = needed[material] & absent;
            if (!missing)
                continue;
            pt_warn(warnings, "materials.%.200s has a texture, but objects.%.200s has no %s",
                    graph->materials[material].material->element.key, object->object->element.key,
                    missing & FIRST_UVS ? "texture coordinates (uvs) to place it with"
                                        : "second set of texture coordinates for tex_coord 1");
            needed[material] = 0;
        }
    }
    free(needed);
    return true;
}

/* Whether check_uvs and check_primitives would find the same in two materials. */
static bool suit_the_same_shapes(const pt_scene_material *a, const pt_scene_material *b) {
    return same_images(a, b) && unsuited_key(a, false) == unsuited_key(b, false) &&
           unsuited_key(a, true) == unsuited_key(b, true);
}

/* Spares an edit that only moves objects, or changes lights, the pass over all objects. */
static bool may_have_unsuited_materials(const pt_editor *editor, const pt_graph *graph) {
    const pt_document *base = editor->base;
    if (!base || base->has_unsuited_materials || base->graph->links != graph->links)
        return true;
    for (uint32_t i = 0; i < pt_draft_count(editor, PT_MATERIALS); i++) {
        const pt_draft *draft = pt_draft_at(editor, PT_MATERIALS, i);
        if (draft->element && !(draft->old && suit_the_same_shapes((const void *)draft->element,
                                                                   (const void *)draft->old)))
            return true;
    }
    for (uint32_t i = 0; i < pt_draft_count(editor, PT_OBJECTS); i++) {
        const pt_draft *draft = pt_draft_at(editor, PT_OBJECTS, i);
        const pt_object *was = (const void *)draft->old, *now = (const void *)draft->element;
        if (now && (!was || was->visible != now->visible || was->geometry != now->geometry))
            return true;
    }
    return false;
}

/* Someone may put the lists on the object that is lit, and not on the light. */
static bool check_links(const pt_graph *graph, pt_warnings *warnings, pt_error *err) {
    if (!graph->has_tagged_objects || !graph->light_link_count)
        return true;
    bool *emits = pt_alloc(graph->object_count, sizeof *emits, err);
    if (!emits)
        return false;
    for (uint32_t i = graph->object_count; i-- > 0;) {
        uint32_t number = graph->order[i];
        const pt_graph_object *row = &graph->objects[number];
        const pt_element *element = &row->object->element;
        if (!row->link)
            continue;
        emits[number] |= pt_object_may_emit(graph, row);
        if (!element->link)
            emits[row->parent] |= emits[number];
        else if (!emits[number])
            pt_warn(warnings, "objects.%.200s.%s has no effect on an object that does not emit",
                    element->key, element->link->has_include ? "include" : "exclude");
    }
    free(emits);
    return true;
}

bool pt_warn_of_ignored_keys(const pt_editor *editor, pt_document *document, pt_error *err) {
    for (int kind = 0; kind < PT_TABLE_COUNT; kind++)
        check_table(editor, document, kind);
    check_top_level(pt_entry_of(document->graph->globals)->json, &document->warnings);
    if (!check_links(document->graph, &document->warnings, err))
        return false;
    size_t before = document->warnings.texts.size;
    if (may_have_unsuited_materials(editor, document->graph) &&
        !(check_uvs(document->graph, &document->warnings, err) &&
          check_primitives(document->graph, &document->warnings, err)))
        return false;
    document->has_unsuited_materials = document->warnings.texts.size > before;
    return pt_buffer_check(&document->warnings_when_timed.texts, err);
}
