/* From the checked JSON of an object to its geometry and its instances. */
#include "daemon/scene/json/camera.h"
#include "daemon/scene/json/editor.h"
#include "daemon/scene/json/lists.h"

#include "daemon/scene/solids.h"
#include "daemon/scene/strands.h"

/* For a node of a file that has points and gives them no size. */
static const double DEFAULT_POINT_RADIUS = 0.01;
static const double DEFAULT_STRAND_RADIUS = 0.001;

/* A list that is raw text is the old entry's, which the patch has left alone. */
static const pt_array *decode_list(const pt_editor *editor, const pt_document_entry *old,
                                   cJSON *parent, const pt_list_key *key, pt_error *err) {
    cJSON *list = pt_json_get(parent, key->key);
    const pt_array *was = old ? old->arrays[key->array] : NULL;
    if (cJSON_IsRaw(list))
        return pt_retain(was);
    if (!cJSON_IsString(list))
        return pt_array_from_list(parent, list, key->array, err);
    const pt_file *file = pt_editor_file(editor, list->valuestring, pt_list_role(key));
    const pt_array *array = pt_array_from_file(file, key->array, err);
    if (!array)
        pt_error_prepend(err, "%s", key->name);
    return array;
}

static bool decode_lists(const pt_editor *editor, const pt_document_entry *old,
                         pt_document_entry *entry, pt_error *err) {
    for (const pt_list_key *key = pt_list_keys; key->key; key++) {
        cJSON *parent = pt_list_parent(entry->json, key);
        const cJSON *list = pt_json_get(parent, key->key);
        if (!list || cJSON_IsNumber(list))
            continue;
        entry->arrays[key->array] = decode_list(editor, old, parent, key, err);
        if (!entry->arrays[key->array])
            return false;
    }
    return true;
}

static bool same_array(const pt_array *a, const pt_array *b) {
    return a == b || (a && b && pt_same_digest(&a->digest, &b->digest));
}

static pt_strand_basis basis_of(const pt_document_entry *entry) {
    return pt_json_is(pt_json_get(entry->json, "curves"), "basis", "catmull_rom")
               ? PT_BASIS_CATMULL_ROM
               : PT_BASIS_LINEAR;
}

/* `radius` is that of points or curves without radii, or else 0. */
static const pt_geometry *decode_arrays(const pt_document_entry *old,
                                        const pt_document_entry *entry, double radius,
                                        pt_error *err) {
    bool same =
        old && old->geometry && old->geometry->radius == radius && basis_of(old) == basis_of(entry);
    for (pt_array_kind which = 0; same && which < PT_GEOMETRY_ARRAY_COUNT; which++)
        same = same_array(old->arrays[which], entry->arrays[which]);
    if (same)
        return pt_retain(old->geometry);
    if (entry->arrays[PT_ARRAY_COUNTS])
        return pt_geometry_curves(entry->arrays, radius, basis_of(entry), err);
    return entry->arrays[PT_ARRAY_TRIANGLES] ? pt_geometry_mesh(entry->arrays, err)
                                             : pt_geometry_points(entry->arrays, radius, err);
}

typedef struct {
    pt_resource resource;
    const pt_geometry *geometry;
} shared_solid;

static void release_solid(pt_resource *resource) {
    pt_release(((shared_solid *)resource)->geometry);
}

/* A simulation has many bodies of one size, which share a mesh through the cache. */
static const pt_geometry *obtain_solid(pt_cache *cache, const pt_solid *solid, pt_error *err) {
    if (solid->kind == PT_BOX)
        return pt_geometry_solid(solid, err);
    pt_digest key = pt_solid_digest(solid);
    shared_solid *shared = pt_cache_find(cache, &key);
    if (!shared) {
        shared = pt_resource_create(cache, sizeof *shared, NULL, err);
        if (!shared)
            return NULL;
        shared->resource.finalize = release_solid;
        shared->geometry = pt_geometry_solid(solid, err);
        if (shared->geometry) {
            const pt_submesh *part = shared->geometry->mesh->submeshes;
            shared->resource.other_host_bytes +=
                part->vertex_count * sizeof(float[8]) + part->triangle_count * sizeof(uint32_t[3]);
            pt_cache_add(&key, shared, true);
        }
    }
    const pt_geometry *geometry = pt_retain(shared->geometry);
    pt_release(shared);
    return geometry;
}

static const pt_geometry *decode_solid(const pt_editor *editor, const pt_document_entry *old,
                                       const cJSON *json, pt_error *err) {
    pt_solid solid = {0};
    while (strcmp(pt_solid_keys[solid.kind], json->string) != 0)
        solid.kind++;
    solid.size = pt_json_point(json, "size", pt_json_number(json, "size", 1));
    solid.radius = pt_json_number(json, "radius", 1);
    solid.height = pt_json_number(json, "height", 2);
    pt_digest digest = pt_solid_digest(&solid);
    return old && old->geometry && pt_same_digest(&old->geometry->digest, &digest)
               ? pt_retain(old->geometry)
               : obtain_solid(editor->params->cache, &solid, err);
}

static const pt_geometry *decode_own_shape(const pt_editor *editor, const pt_document_entry *old,
                                           const pt_document_entry *entry, const cJSON *shape,
                                           pt_error *err) {
    if (strcmp(shape->string, "sphere") == 0)
        return pt_geometry_sphere(pt_json_point(shape, "center", 0),
                                  pt_json_number(shape, "radius", 1), err);
    if (strcmp(shape->string, "quad") == 0)
        return pt_geometry_quad(pt_json_point(shape, "corner", 0), pt_json_point(shape, "u", 0),
                                pt_json_point(shape, "v", 0), err);
    if (strcmp(shape->string, "mesh") == 0)
        return decode_arrays(old, entry, 0, err);
    if (strcmp(shape->string, "points") == 0)
        return decode_arrays(old, entry, pt_json_number(shape, "radius", DEFAULT_POINT_RADIUS),
                             err);
    if (strcmp(shape->string, "curves") == 0)
        return decode_arrays(old, entry, pt_json_number(shape, "radius", DEFAULT_STRAND_RADIUS),
                             err);
    return decode_solid(editor, old, shape, err);
}

static bool decode_node(const pt_draft *draft, pt_document_entry *entry, pt_object *object,
                        pt_error *err) {
    const pt_model *model = draft->origin->model;
    const cJSON *node = pt_model_use_item(draft->origin, PT_OBJECTS, draft->index);
    double mesh = pt_json_number(node, "mesh", -1), skin = pt_json_number(node, "skin", -1);
    object->skin = skin < 0 ? NULL : &model->skins[(size_t)skin];
    object->mesh_origin = pt_json_point(node, "origin", 0);
    if (mesh < 0)
        return true;
    double radius = pt_json_number(entry->json, "point_radius", DEFAULT_POINT_RADIUS);
    const pt_geometry *old = draft->old && draft->old->origin == draft->origin
                                 ? pt_entry_of(draft->old)->geometry
                                 : NULL;
    entry->geometry = old && (!pt_is_points(old) || old->radius == radius)
                          ? pt_retain(old)
                          : pt_geometry_from_model(model, (uint32_t)mesh, radius, err);
    return entry->geometry != NULL;
}

/* The document's `instances` go before those that the model gives a node. */
static bool take_node_instances(const pt_draft *draft, pt_document_entry *entry, pt_error *err) {
    const cJSON *node = pt_model_use_item(draft->origin, PT_OBJECTS, draft->index);
    double index = pt_json_number(node, "instances", -1);
    if (index < 0 || entry->arrays[PT_ARRAY_INSTANCES])
        return true;
    entry->arrays[PT_ARRAY_INSTANCES] = pt_array_from_model(draft->origin, (uint32_t)index, err);
    return entry->arrays[PT_ARRAY_INSTANCES] != NULL;
}

static bool check_instances(const pt_array *matrices, pt_error *err) {
    for (size_t i = 0; i < matrices->count; i++) {
        const float *m = (const float *)matrices->data + 16 * i;
        bool finite = true;
        for (size_t k = 0; k < 16; k++)
            finite &= fabsf(m[k]) < INFINITY;
        if (!finite)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "instances[%zu]: it has a value that is not a number, or is infinite",
                           i);
        if (fabsf(m[12]) + fabsf(m[13]) + fabsf(m[14]) + fabsf(m[15] - 1) > 1e-4f)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "instances[%zu]: its last row must be 0, 0, 0, 1; the translation is "
                           "its last column",
                           i);
    }
    return true;
}

/* Finds the member that gives the object a shape or a file, if any does. */
static bool find_shape(const cJSON *json, const cJSON **shape, pt_error *err) {
    static const char *const keys[] = {"sphere",  "quad", "box",    "cylinder", "cone",
                                       "capsule", "mesh", "points", "curves",   "file"};
    for (size_t i = 0; i < PT_COUNT(keys); i++) {
        const cJSON *member = pt_json_get(json, keys[i]);
        if (member && *shape)
            return pt_fail(err, PT_E_INVALID_PARAMS,
                           "it may have only one shape or file, and has both %s and %s",
                           (*shape)->string, keys[i]);
        *shape = member ? member : *shape;
    }
    return true;
}

bool pt_decode_shape(const pt_editor *editor, const pt_draft *draft, pt_object *object,
                     pt_error *err) {
    pt_document_entry *entry = (pt_document_entry *)pt_entry_of(object);
    const pt_document_entry *old = draft->old ? pt_entry_of(draft->old) : NULL;
    const cJSON *shape = NULL;
    if (!find_shape(entry->json, &shape, err))
        return false;
    if (shape && draft->origin)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "this is the key of a file's node, so it cannot have a shape of its own");
    if (!decode_lists(editor, old, entry, err))
        return false;
    if (draft->origin && !take_node_instances(draft, entry, err))
        return false;
    object->instances = entry->arrays[PT_ARRAY_INSTANCES];
    bool is_checked = !object->instances ||
                      (old && same_array(old->arrays[PT_ARRAY_INSTANCES], object->instances));
    if (!is_checked && !check_instances(object->instances, err))
        return false;
    if (draft->origin && !decode_node(draft, entry, object, err))
        return false;
    if (shape && cJSON_IsObject(shape)) {
        entry->geometry = decode_own_shape(editor, old, entry, shape, err);
        if (!entry->geometry)
            return false;
    }
    object->geometry = entry->geometry;
    return true;
}
