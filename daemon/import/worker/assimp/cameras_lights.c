/* The cameras and lights of FBX and COLLADA files. */
#include "daemon/import/worker/assimp/assimp.h"

#include <assimp/camera.h>
#include <assimp/light.h>
#include <math.h>
#include <stdio.h>

static const double DEGREE = M_PI / 180;

/* assimp ties a camera or light to its node by name, and names may repeat. Those of one name are
 * dealt out in order, to the nodes without a mesh if there are any. */
typedef struct {
    pt_map first;
    uint32_t *next;
} refcount;

static bool list_holders(const pt_assimp *a, refcount *h, pt_error *err) {
    const pt_assimp_node *nodes = PT_ITEMS(a->nodes, pt_assimp_node);
    uint32_t count = PT_ITEM_COUNT(a->nodes, pt_assimp_node);
    if (!(h->next = pt_arena_alloc(&a->reader->arena, count, sizeof *h->next, err)))
        return false;
    for (uint32_t i = count; i-- > 0;) {
        const char *name = nodes[i].node->mName.data;
        uint32_t later = pt_map_get(&h->first, name);
        bool bare_later = later != PT_MAP_MISSING && !nodes[later].node->mNumMeshes;
        h->next[i] = bare_later ? later : i;
        if (!(bare_later && nodes[i].node->mNumMeshes) && !pt_map_put(&h->first, name, i, err))
            return false;
    }
    return true;
}

static bool take_holder(refcount *h, const char *name, uint32_t *node, pt_error *err) {
    *node = pt_map_get(&h->first, name);
    return *node == PT_MAP_MISSING ? pt_bad_file(err, "no node holds \"%.200s\"", name)
                                   : pt_map_put(&h->first, name, h->next[*node], err);
}

static const char *title_of(const struct aiString *name) {
    return name->data[0] == '$' ? "" : name->data;
}

static void add_camera(pt_assimp *a, const struct aiCamera *camera, uint32_t node,
                       uint32_t *node_count) {
    /* An FBX's camera looks along +X, and ours along -Z. */
    if (a->is_fbx) {
        char name[1000];
        snprintf(name, sizeof name, "%.980s view", camera->mName.data);
        cJSON *turned = pt_reader_add_node(a->reader, name, PT_NO_INDEX);
        cJSON_AddNumberToObject(turned, "parent", node);
        pt_json_add(pt_json_get(turned, "values"), "rotation",
                    cJSON_CreateIntArray((const int[]){0, -90, 0}, 3));
        node = (*node_count)++;
    }
    cJSON *json = cJSON_CreateObject();
    pt_json_push(a->reader->cameras, json);
    cJSON_AddStringToObject(json, "name", title_of(&camera->mName));
    cJSON_AddNumberToObject(json, "node", node);
    /* A degree or less is what assimp gives for one that it could not work out. */
    double aspect = camera->mAspect > 0 ? camera->mAspect : 1;
    if (camera->mHorizontalFOV > 1.001 * DEGREE && camera->mHorizontalFOV < M_PI)
        cJSON_AddNumberToObject(json, "fov",
                                2 * atan(tan(camera->mHorizontalFOV / 2.0) / aspect) / DEGREE);
}

typedef struct {
    double low[3], high[3];
} box;

static box bounds_of(const pt_assimp *a) {
    box b = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    for (uint32_t i = 0; i < PT_ITEM_COUNT(a->nodes, pt_assimp_node); i++) {
        const pt_assimp_node *n = &PT_ITEMS(a->nodes, pt_assimp_node)[i];
        for (size_t corner = 0; corner < (size_t)8 * n->node->mNumMeshes; corner++) {
            const struct aiAABB *own = &a->scene->mMeshes[n->node->mMeshes[corner / 8]]->mAABB;
            for (int axis = 0; axis < 3; axis++) {
                const double *row = n->world.rows[axis];
                double at = row[0] * (corner & 1 ? own->mMin.x : own->mMax.x) +
                            row[1] * (corner & 2 ? own->mMin.y : own->mMax.y) +
                            row[2] * (corner & 4 ? own->mMin.z : own->mMax.z) + row[3];
                b.low[axis] = fmin(b.low[axis], at);
                b.high[axis] = fmax(b.high[axis], at);
            }
        }
    }
    return b;
}

/* To the middle of the model, in metres; but no less than half of the way from there to a corner.
 */
static double reach_of(const pt_assimp_matrix *world, const box *b) {
    double away = 0, across = 0;
    for (int axis = 0; axis < 3; axis++) {
        away = hypot(away, world->rows[axis][3] - (b->low[axis] + b->high[axis]) / 2);
        across = hypot(across, b->high[axis] - b->low[axis]);
    }
    return isfinite(away + across) ? fmax(away, across / 4) : 1;
}

/* Where it is not in watts, 1 makes a white surface read 1, after a falloff that need not be
 * nature's; that is matched at one distance. */
static double intensity_of(const pt_assimp *a, const struct aiLight *light, uint32_t node,
                           const box *bounds) {
    if (light->mType == aiLightSource_DIRECTIONAL)
        return a->in_watts ? 1 : M_PI;
    if (a->in_watts)
        return 1 / (4 * M_PI);
    const pt_assimp_node *nodes = PT_ITEMS(a->nodes, pt_assimp_node);
    const double *root = nodes[0].world.rows[0];
    double metres = reach_of(&nodes[node].world, bounds);
    double units = metres / hypot(root[0], hypot(root[1], root[2]));
    double linear = light->mAttenuationLinear, square = light->mAttenuationQuadratic;
    /* Of an FBX, assimp's factors tell only the power of the distance. */
    double falloff = a->from_blender ? 1
                     : a->is_fbx     ? pow(units, square != 0 ? 2 : linear != 0)
                                 : light->mAttenuationConstant + (linear + square * units) * units;
    return M_PI * metres * metres / (falloff > 0 ? falloff : 1);
}

static void add_amount(cJSON *values, const char *key, double value, double most) {
    pt_json_add(values, key, pt_json_from_float((float)fmin(fmax(value, 0), most)));
}

static void add_light(pt_assimp *a, const struct aiLight *light, uint32_t node, const box *bounds) {
    const char *type = light->mType == aiLightSource_POINT         ? "point"
                       : light->mType == aiLightSource_SPOT        ? "spot"
                       : light->mType == aiLightSource_DIRECTIONAL ? "sun"
                                                                   : NULL;
    float color[3] = {light->mColorDiffuse.r, light->mColorDiffuse.g, light->mColorDiffuse.b};
    float largest = fmaxf(color[0], fmaxf(color[1], color[2]));
    if (!type)
        pt_reader_warn(a->reader, "ambient and area lights are left out");
    if (!type || !(largest > 0))
        return;
    for (int i = 0; i < 3; i++)
        color[i] = fmaxf(color[i] / largest, 0);
    cJSON *values =
        pt_json_get(pt_reader_add_light(a->reader, title_of(&light->mName), node), "values");
    cJSON_AddStringToObject(values, "type", type);
    pt_json_add(values, "color", pt_json_from_floats(color, 3));
    add_amount(values, "intensity", largest * intensity_of(a, light, node, bounds), 1e17);
    const float direction[3] = {light->mDirection.x, light->mDirection.y, light->mDirection.z};
    if (light->mType != aiLightSource_POINT)
        pt_json_add(values, "direction", pt_json_from_floats(direction, 3));
    if (light->mType != aiLightSource_SPOT)
        return;
    /* Its angles go right across the cone. Blender's COLLADA has the outer one as the inner. */
    double inner = light->mAngleInnerCone / DEGREE / 2, outer = light->mAngleOuterCone / DEGREE / 2;
    outer = a->from_blender && !a->is_fbx ? inner : outer;
    add_amount(values, "inner_cone_angle", fmin(inner, outer), 90);
    add_amount(values, "outer_cone_angle", fmax(inner, outer), 90);
}

bool pt_assimp_read_cameras_and_lights(pt_assimp *a, pt_error *err) {
    const struct aiScene *scene = a->scene;
    if (!scene->mNumCameras && !scene->mNumLights)
        return true;
    refcount h = {0};
    const box bounds = bounds_of(a);
    uint32_t node = 0, node_count = PT_ITEM_COUNT(a->nodes, pt_assimp_node);
    bool done = list_holders(a, &h, err);
    for (unsigned i = 0; done && i < scene->mNumCameras; i++)
        if ((done = take_holder(&h, scene->mCameras[i]->mName.data, &node, err)))
            add_camera(a, scene->mCameras[i], node, &node_count);
    for (unsigned i = 0; done && i < scene->mNumLights; i++)
        if ((done = take_holder(&h, scene->mLights[i]->mName.data, &node, err)))
            add_light(a, scene->mLights[i], node, &bounds);
    pt_map_free(&h.first);
    return done;
}
