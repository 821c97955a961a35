/* Gives each object its mesh, and what it inherits: place, material and visibility. */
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
    if (shapes && object->is_node)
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
    uint32_t parent, waiting_child;
    enum { NEW, WAITING, PLACED } state;
} family;

static bool read_object(pt_source *source, pt_source_object *object, family *links, pt_error *err) {
    object->visible = pt_json_bool(object->json, "visible", true);
    return make_mesh(source, object, err) &&
           pt_transform_from_json(object->json, &object->world, err) &&
           follow(source, object->json, "material", "materials", &source->material_numbers,
                  &object->material, err) &&
           follow(source, object->json, "parent", "objects", &source->object_numbers,
                  &links->parent, err);
}

/* Climbs to an ancestor that is placed and comes back down, without recursion: chains can be long.
 */
static bool place(pt_source_object *objects, family *links, uint32_t start, pt_error *err) {
    uint32_t top = PT_NO_INDEX;
    for (uint32_t at = start; at != PT_NO_INDEX && links[at].state != PLACED;
         at = links[at].parent) {
        if (links[at].state == WAITING)
            return pt_fail(err, PT_E_INVALID_PARAMS, "objects.%.200s: it is its own ancestor",
                           objects[at].key);
        links[at].state = WAITING;
        links[at].waiting_child = top;
        top = at;
    }
    for (uint32_t at = top; at != PT_NO_INDEX; at = links[at].waiting_child) {
        links[at].state = PLACED;
        if (links[at].parent == PT_NO_INDEX)
            continue;
        const pt_source_object *parent = &objects[links[at].parent];
        objects[at].world = pt_transform_compose(&parent->world, &objects[at].world);
        objects[at].visible &= parent->visible;
        if (objects[at].material == PT_NO_INDEX)
            objects[at].material = parent->material;
    }
    return true;
}

bool pt_source_place_objects(pt_source *source, pt_error *err) {
    pt_source_object *objects = PT_ITEMS(source->objects, pt_source_object);
    uint32_t count = PT_ITEM_COUNT(source->objects, pt_source_object);
    family *links = pt_arena_alloc(&source->arena, count, sizeof *links, err);
    if (!links)
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!read_object(source, &objects[i], &links[i], err))
            return pt_fail_in(err, "objects.%s", objects[i].key);
    for (uint32_t i = 0; i < count; i++)
        if (!place(objects, links, i, err))
            return false;
    return true;
}

uint32_t pt_source_material_of(const pt_source_object *object, const pt_part *part) {
    if (object->material != PT_NO_INDEX)
        return object->material;
    return object->first_material + (part ? part->material : 0);
}

bool pt_source_parent(const pt_source *source, const cJSON *json, const pt_source_object **parent,
                      pt_error *err) {
    uint32_t number = PT_NO_INDEX;
    bool found = follow(source, json, "parent", "objects", &source->object_numbers, &number, err);
    *parent = number == PT_NO_INDEX ? NULL : &PT_ITEMS(source->objects, pt_source_object)[number];
    return found;
}
