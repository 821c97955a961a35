/* Converts the node hierarchy of an FBX or COLLADA file. The root's transform takes the model to
 * metres, with +Y up. */
#include "daemon/import/worker/assimp/assimp.h"

#include "base/text.h"

#include <assimp/ColladaMetaData.h>
#include <math.h>
#include <string.h>

static const pt_assimp_matrix IDENTITY = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

pt_assimp_matrix pt_assimp_product(const pt_assimp_matrix *outer, const pt_assimp_matrix *inner) {
    pt_assimp_matrix result;
    for (int row = 0; row < 3; row++) {
        const double *r = outer->rows[row];
        for (int i = 0; i < 4; i++)
            result.rows[row][i] = r[0] * inner->rows[0][i] + r[1] * inner->rows[1][i] +
                                  r[2] * inner->rows[2][i] + (i == 3 ? r[3] : 0);
    }
    return result;
}

pt_assimp_matrix pt_assimp_widen(const struct aiMatrix4x4 *m) {
    return (pt_assimp_matrix){
        {{m->a1, m->a2, m->a3, m->a4}, {m->b1, m->b2, m->b3, m->b4}, {m->c1, m->c2, m->c3, m->c4}}};
}

/* assimp applies a COLLADA file's unit and axes itself, but only reports an FBX's. */
static bool find_fbx_root(const struct aiMetadata *settings, pt_assimp_matrix *root,
                          pt_error *err) {
    static const char *const keys[3][2] = {
        {"CoordAxis", "CoordAxisSign"}, {"UpAxis", "UpAxisSign"}, {"FrontAxis", "FrontAxisSign"}};
    double metres = pt_assimp_number(settings, "UnitScaleFactor", 1) / 100;
    *root = (pt_assimp_matrix){0};
    unsigned seen = 0;
    for (int row = 0; row < 3; row++) {
        int axis = (int)PT_CLAMP(pt_assimp_number(settings, keys[row][0], row), 0, 2);
        root->rows[row][axis] = copysign(metres, pt_assimp_number(settings, keys[row][1], 1));
        seen |= 1u << axis;
    }
    return seen == 7 ||
           pt_bad_file(err, "GlobalSettings: CoordAxis, UpAxis and FrontAxis are not three axes");
}

static bool write_matrix(cJSON *node, const pt_assimp_matrix *matrix, pt_error *err) {
    float columns[16] = {[15] = 1};
    bool moves = false;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 4; column++) {
            double value = matrix->rows[row][column];
            if (!(fabs(value) <= 1e12))
                return pt_bad_file(err, "its transform holds %g", value);
            columns[4 * column + row] = (float)value + 0.0f;
            moves |= value != IDENTITY.rows[row][column];
        }
    }
    return !moves ||
           pt_json_add(pt_json_get(node, "values"), "matrix", pt_json_from_floats(columns, 16));
}

const char *pt_assimp_node_name(const struct aiNode *node) {
    return pt_starts_with(node->mName.data, "$ColladaAutoName$")
               ? pt_assimp_text(node->mMetaData, AI_METADATA_COLLADA_ID)
               : node->mName.data;
}

/* A node that waits on the stack of the depth-first walk. */
typedef struct {
    const struct aiNode *node;
    uint32_t parent;
    pt_assimp_matrix local;
} visit;

/* Finds the FBX model of a parent's next node. assimp makes a node of each model that is connected
 * to the parent, in the order of the connections. */
static pt_fbx_object *take_model(pt_assimp_node *parent) {
    const pt_fbx_input *input = pt_fbx_find_input(parent->next_input, "Model", NULL);
    while (input && input->property[0])
        input = pt_fbx_find_input(input->next, "Model", NULL);
    parent->next_input = input ? input->next : NULL;
    return input ? input->source : NULL;
}

/* The children of a LOD group are one object in falling detail, so only the first is shown. */
static bool is_hidden(const pt_assimp *a, const pt_assimp_node *node, uint32_t number) {
    if (!a->is_fbx)
        return pt_map_get(&a->hidden_ids, pt_assimp_text(node->node->mMetaData,
                                                         AI_METADATA_COLLADA_ID)) != PT_MAP_MISSING;
    bool is_first_child = number == node->parent + 1;
    if (PT_ITEMS(a->nodes, pt_assimp_node)[node->parent].is_lod_group && !is_first_child)
        return true;
    return pt_fbx_number(node->model, "Visibility", 1) <= 0 ||
           pt_fbx_number(node->model, "Show", 1) == 0;
}

static void set_visibility(pt_assimp *a, pt_assimp_node *node, bool is_parent_visible,
                           cJSON *json) {
    bool hidden = is_hidden(a, node, PT_ITEM_COUNT(a->nodes, pt_assimp_node));
    node->is_visible = is_parent_visible && !hidden;
    if (hidden)
        cJSON_AddFalseToObject(pt_json_get(json, "values"), "visible");
    else if (!is_parent_visible && node->node->mNumMeshes &&
             pt_fbx_number(node->model, "Visibility Inheritance", 1) == 0)
        pt_reader_warn(
            a->reader,
            "node \"%.200s\" is hidden with its parent, though it does not inherit visibility",
            node->node->mName.data);
}

static bool add_node(pt_assimp *a, const visit *v, pt_error *err) {
    uint32_t mesh = PT_NO_INDEX;
    if (!pt_assimp_find_mesh(a, v->node, &mesh, err))
        return false;
    cJSON *json = pt_reader_add_node(a->reader, pt_assimp_node_name(v->node), mesh);
    pt_assimp_node added = {.node = v->node,
                            .parent = v->parent,
                            .world = v->local,
                            .is_visible = true,
                            .model = a->fbx.root};
    if (v->parent != PT_NO_INDEX) {
        pt_assimp_node *parent = &PT_ITEMS(a->nodes, pt_assimp_node)[v->parent];
        cJSON_AddNumberToObject(json, "parent", v->parent);
        added.world = pt_assimp_product(&parent->world, &v->local);
        added.model = take_model(parent);
        set_visibility(a, &added, parent->is_visible, json);
    }
    if (added.model) {
        added.model->node = PT_ITEM_COUNT(a->nodes, pt_assimp_node);
        added.next_input = added.model->inputs;
        added.is_lod_group = pt_fbx_source(added.model, "NodeAttribute", "LodGroup");
    }
    pt_buffer_append(&a->nodes, &added, sizeof added);
    if (!write_matrix(json, &v->local, err))
        return false;
    return pt_buffer_check(&a->nodes, err);
}

/* assimp makes nodes of an FBX's pivots. Those nodes are left out, and their transforms are folded
 * into their children's. */
static bool is_pivot(const struct aiNode *node) {
    return strstr(node->mName.data, "_$AssimpFbx$_") && !node->mNumMeshes;
}

bool pt_assimp_read_nodes(pt_assimp *a, pt_error *err) {
    visit v = {.node = a->scene->mRootNode,
               .parent = PT_NO_INDEX,
               .local = pt_assimp_widen(&a->scene->mRootNode->mTransformation)};
    if (a->is_fbx && !find_fbx_root(a->scene->mMetaData, &v.local, err))
        return false;
    pt_buffer stack = {0};
    pt_buffer_append(&stack, &v, sizeof v);
    bool done = true;
    while (done && stack.size) {
        v = PT_ITEMS(stack, visit)[PT_ITEM_COUNT(stack, visit) - 1];
        pt_buffer_truncate(&stack, stack.size - sizeof v);
        if (!is_pivot(v.node)) {
            done =
                add_node(a, &v, err) || pt_fail_in(err, "node \"%s\"", pt_assimp_node_name(v.node));
            v = (visit){.node = v.node,
                        .parent = PT_ITEM_COUNT(a->nodes, pt_assimp_node) - 1,
                        .local = IDENTITY};
        }
        for (unsigned i = v.node->mNumChildren; i-- > 0;) {
            pt_assimp_matrix own = pt_assimp_widen(&v.node->mChildren[i]->mTransformation);
            pt_buffer_append(&stack,
                             &(visit){.node = v.node->mChildren[i],
                                      .parent = v.parent,
                                      .local = pt_assimp_product(&v.local, &own)},
                             sizeof v);
        }
    }
    done = done && pt_buffer_check(&stack, err);
    pt_buffer_free(&stack);
    return done;
}
