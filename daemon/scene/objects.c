/* Gives each object its mesh, and what it inherits: place, material, id and visibility. */
#include "daemon/scene/source.h"

#include "protocol/schema.h"

int pt_count_shapes(const cJSON *object) {
    return !!pt_json_get(object, "sphere") + !!pt_json_get(object, "quad") +
           !!pt_json_get(object, "mesh") + !!pt_json_get(object, "file");
}

static bool fill_quad(const cJSON *quad, pt_arena *arena, pt_part *part, pt_error *err) {
    static const float uvs[] = {0, 1, 1, 1, 1, 0, 0, 0};
    static const uint32_t indices[] = {0, 1, 2, 0, 2, 3};
    pt_point corner = pt_json_point(quad, "corner", 0), u = pt_json_point(quad, "u", 0),
             v = pt_json_point(quad, "v", 0);
    if (!(pt_point_length(pt_point_cross(u, v)) > 0))
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "quad: u and v must be edges in different directions");
    pt_vec3 *positions = pt_arena_alloc(arena, 4, sizeof *positions, err);
    for (size_t i = 0; positions && i < 4; i++)
        positions[i] =
            pt_narrow(pt_point_along(pt_point_along(corner, u, uvs[2 * i]), v, 1 - uvs[2 * i + 1]));
    *part = (pt_part){.positions = (const float *)positions,
                      .uvs = uvs,
                      .indices = indices,
                      .vertex_count = 4,
                      .triangle_count = 2};
    return positions != NULL;
}

/* Leaves *values NULL if the mesh lacks the key. */
static bool read_vertex_list(const cJSON *mesh, const char *key, size_t width, uint32_t count,
                             pt_arena *arena, const float **values, pt_error *err) {
    const cJSON *list = pt_json_get(mesh, key), *item = NULL;
    if (!list)
        return true;
    if ((uint32_t)cJSON_GetArraySize(list) != count)
        return pt_fail(err, PT_E_INVALID_PARAMS, "mesh.%s: there are %d, for %u positions", key,
                       cJSON_GetArraySize(list), count);
    float *out = pt_arena_alloc(arena, count, width * sizeof *out, err);
    if (!(*values = out))
        return false;
    cJSON_ArrayForEach (item, list)
        out += pt_json_floats(item, out, width);
    return true;
}

static bool fill_mesh(const cJSON *mesh, pt_arena *arena, pt_part *part, pt_error *err) {
    const cJSON *triangles = pt_json_get(mesh, "triangles"), *triangle = NULL, *index = NULL;
    part->vertex_count = (uint32_t)cJSON_GetArraySize(pt_json_get(mesh, "positions"));
    part->triangle_count = (uint32_t)cJSON_GetArraySize(triangles);
    uint32_t *indices = pt_arena_alloc(arena, part->triangle_count, 3 * sizeof *indices, err);
    if (!(part->indices = indices))
        return false;
    cJSON_ArrayForEach (triangle, triangles) {
        cJSON_ArrayForEach (index, triangle) {
            if (index->valuedouble >= part->vertex_count)
                return pt_fail(
                    err, PT_E_INVALID_PARAMS,
                    "mesh.triangles: there is no vertex %.0f; they count from 0, and there are %u",
                    index->valuedouble, part->vertex_count);
            *indices++ = (uint32_t)index->valuedouble;
        }
    }
    return read_vertex_list(mesh, "positions", 3, part->vertex_count, arena, &part->positions,
                            err) &&
           read_vertex_list(mesh, "normals", 3, part->vertex_count, arena, &part->normals, err) &&
           read_vertex_list(mesh, "uvs", 2, part->vertex_count, arena, &part->uvs, err);
}

static bool make_mesh(pt_source *source, pt_source_object *object, pt_error *err) {
    int shapes = pt_count_shapes(object->json);
    if (shapes && object->use != PT_NO_INDEX)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "this is the key of a file's node, so it cannot have a shape of its own");
    if (shapes > 1)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "it may have only one of sphere, quad, mesh and file");
    const cJSON *quad = pt_json_get(object->json, "quad"),
                *inline_mesh = pt_json_get(object->json, "mesh");
    if (!quad && !inline_mesh)
        return true;
    pt_mesh *mesh = pt_arena_alloc(&source->arena, 1, sizeof *mesh, err);
    if (!mesh || !(mesh->parts = pt_arena_alloc(&source->arena, 1, sizeof *mesh->parts, err)))
        return false;
    mesh->part_count = 1;
    object->mesh = mesh;
    return quad ? fill_quad(quad, &source->arena, mesh->parts, err)
                : fill_mesh(inline_mesh, &source->arena, mesh->parts, err);
}

/* Follows a key that names an entry of one of the document's tables. */
static bool follow(const pt_source *source, const cJSON *json, const char *key, const char *table,
                   const pt_map *numbers, uint32_t *number, pt_error *err) {
    const char *name = pt_json_string(json, key, NULL);
    *number = name ? pt_map_get(numbers, name) : PT_NO_INDEX;
    if (!name || *number != PT_MAP_MISSING)
        return true;
    pt_buffer hint = {0};
    pt_suggest_key(&hint, pt_json_get(source->document, table), name);
    pt_error_set(err, PT_E_INVALID_PARAMS, "%s: there is no \"%.200s\" in %s%s", key, name, table,
                 pt_buffer_text(&hint));
    pt_buffer_free(&hint);
    return false;
}

typedef struct {
    uint32_t waiting_child;
    enum { NEW, WAITING, PLACED } state;
} family;

static bool read_object(pt_source *source, pt_source_object *object, pt_error *err) {
    object->sphere = pt_json_get(object->json, "sphere");
    object->visible = pt_json_bool(object->json, "visible", true);
    object->id = (uint32_t)pt_json_number(object->json, "id", PT_NO_INDEX);
    return make_mesh(source, object, err) &&
           pt_transform_from_json(object->json, &object->local, err) &&
           follow(source, object->json, "material", "materials", &source->material_numbers,
                  &object->material, err) &&
           follow(source, object->json, "parent", "objects", &source->object_numbers,
                  &object->parent, err);
}

static void inherit(pt_source_object *object, const pt_source_object *parent) {

    object->visible &= parent->visible;
    object->moves |= parent->moves;
    if (object->material == PT_NO_INDEX)
        object->material = parent->material;
    if (object->id == PT_NO_INDEX)
        object->id = parent->id;
}

/* Climbs to an ancestor that is placed and comes back down, without recursion: chains can be long.
 */
static bool place(pt_source_object *objects, family *links, uint32_t start, uint32_t **order,
                  pt_error *err) {
    uint32_t top = PT_NO_INDEX;
    for (uint32_t at = start; at != PT_NO_INDEX && links[at].state != PLACED;
         at = objects[at].parent) {
        if (links[at].state == WAITING)
            return pt_fail(err, PT_E_INVALID_PARAMS, "objects.%.200s: it is its own ancestor",
                           objects[at].key);
        links[at] = (family){top, WAITING};
        top = at;
    }
    for (uint32_t at = top; at != PT_NO_INDEX; at = links[at].waiting_child) {
        links[at].state = PLACED;
        *(*order)++ = at;

        if (objects[at].parent != PT_NO_INDEX)
            inherit(&objects[at], &objects[objects[at].parent]);
    }
    return true;
}

static bool list_fixtures(pt_source *source, const char *table, pt_buffer *list, pt_error *err) {
    cJSON **json = pt_sorted_members(pt_json_get(source->document, table), &source->arena, err);
    for (; json && *json; json++) {
        pt_source_fixture fixture = {*json, PT_NO_INDEX, 1};
        if (!follow(source, *json, "parent", "objects", &source->object_numbers, &fixture.parent,
                    err))
            return pt_fail_in(err, "%s.%s", table, (*json)->string);
        uint32_t use = pt_map_get(&source->light_uses, (*json)->string);
        if (use != PT_MAP_MISSING)
            fixture.scale =
                pt_json_number(PT_ITEMS(source->uses, pt_file_use)[use].json, "light_scale", 1);
        if (pt_json_bool(*json, "visible", true) &&
            (fixture.parent == PT_NO_INDEX || pt_object_at(source, fixture.parent)->visible))
            pt_buffer_append(list, &fixture, sizeof fixture);
    }
    return json && pt_buffer_check(list, err);
}

bool pt_source_place_objects(pt_source *source, pt_error *err) {
    pt_source_object *objects = PT_ITEMS(source->objects, pt_source_object);
    uint32_t count = PT_ITEM_COUNT(source->objects, pt_source_object);
    family *links = pt_arena_alloc(&source->arena, count, sizeof *links, err);
    uint32_t *order = source->order = pt_arena_alloc(&source->arena, count, sizeof *order, err);
    if (!links || !order)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!read_object(source, &objects[i], err))
            return pt_fail_in(err, "objects.%s", objects[i].key);
    for (uint32_t i = 0; i < count; i++)
        if (!place(objects, links, i, &order, err))
            return false;
    pt_source_find_worlds(source);
    return list_fixtures(source, "lights", &source->lights, err) &&
           list_fixtures(source, "media", &source->media, err);
}

uint32_t pt_own_material(const pt_source_object *object, const pt_part *part) {
    if (!part)
        return 0;
    return object->variant != PT_NO_INDEX && part->variant_materials
               ? part->variant_materials[object->variant]
               : part->material;
}

uint32_t pt_source_material_of(const pt_source_object *object, const pt_part *part) {
    return object->material != PT_NO_INDEX ? object->material
                                           : object->first_material + pt_own_material(object, part);
}
