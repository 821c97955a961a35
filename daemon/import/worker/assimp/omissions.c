/* Warns of what the nodes and meshes of an FBX or COLLADA file hold that changes the picture and is
 * not honoured. A skin in its bind pose, or a morph of weight 0, changes nothing. */
#include "daemon/import/worker/assimp/assimp.h"

#include "daemon/import/worker/lines.h"

#include <math.h>
#include <string.h>

static const pt_assimp_node *node_at(const pt_assimp *a, uint32_t number) {
    return &PT_ITEMS(a->nodes, pt_assimp_node)[number];
}

/* Whether a joint leaves a mesh where the mesh's own node puts it, to a thousandth of the mesh's
 * extent. `inverse_bind` goes from the mesh's space to the joint's. */
static bool is_bind_pose(const pt_assimp *a, const pt_assimp_node *skinned, uint32_t joint,
                         const pt_assimp_matrix *inverse_bind) {
    if (joint == PT_NO_INDEX)
        return false;
    pt_assimp_matrix posed = pt_assimp_product(&node_at(a, joint)->world, inverse_bind);
    const struct aiAABB *box = &a->scene->mMeshes[skinned->node->mMeshes[0]]->mAABB;
    const double reach[4] = {fmaxf(-box->mMin.x, box->mMax.x), fmaxf(-box->mMin.y, box->mMax.y),
                             fmaxf(-box->mMin.z, box->mMax.z), 1};
    double moved = 0, extent = 0;
    for (int row = 0; row < 3; row++) {
        for (int i = 0; i < 4; i++) {
            moved += fabs(posed.rows[row][i] - skinned->world.rows[row][i]) * reach[i];
            extent += i < 3 ? fabs(skinned->world.rows[row][i]) * reach[i] : 0;
        }
    }
    return moved <= extent / 1000;
}

static void warn_of_skin(pt_assimp *a, const pt_assimp_node *node) {
    pt_reader_warn(a->reader,
                   "node \"%.200s\": its skin is left out, so it is in its bind pose; export glTF "
                   "to keep the pose",
                   pt_assimp_node_name(node->node));
}

static void check_fbx_skin(pt_assimp *a, const pt_assimp_node *node, const pt_fbx_object *skin) {
    PT_FBX_EACH_INPUT (cluster, skin, "Deformer", "Cluster") {
        const pt_fbx_object *joint = pt_fbx_source(cluster->source, "Model", NULL);
        const pt_fbx_record *columns = pt_fbx_child(cluster->source->record, "Transform");
        if (pt_fbx_child(columns, "a")) /* A text file has an array's numbers in this child. */
            columns = pt_fbx_child(columns, "a");
        pt_assimp_matrix inverse_bind;
        for (uint32_t i = 0; i < 12; i++)
            inverse_bind.rows[i / 4][i % 4] = pt_fbx_value_at(columns, i % 4 * 4 + i / 4).number;
        bool has_vertices = pt_fbx_child(cluster->source->record, "Indexes");
        if (joint && has_vertices && !is_bind_pose(a, node, joint->node, &inverse_bind))
            warn_of_skin(a, node);
    }
}

static bool has_morph_weight(const pt_fbx_object *mesh) {
    PT_FBX_EACH_INPUT (shapes, mesh, "Deformer", "BlendShape") {
        PT_FBX_EACH_INPUT (channel, shapes->source, "Deformer", "BlendShapeChannel") {
            double percent =
                pt_fbx_value_at(pt_fbx_child(channel->source->record, "DeformPercent"), 0).number;
            if (pt_fbx_number(channel->source, "DeformPercent", percent) != 0)
                return true;
        }
    }
    return false;
}

static bool have_same_materials(const pt_fbx_object *first, const pt_fbx_object *second) {
    const pt_fbx_input *other = pt_fbx_find_input(second->inputs, "Material", NULL);
    PT_FBX_EACH_INPUT (input, first, "Material", NULL) {
        if (!other || other->source != input->source)
            return false;
        other = pt_fbx_find_input(other->next, "Material", NULL);
    }
    return !other;
}

static void check_fbx_mesh(pt_assimp *a, uint32_t number, pt_fbx_object *mesh) {
    enum { SMOOTHNESS_MEDIUM = 2 };
    const pt_assimp_node *node = node_at(a, number);
    const char *name = node->node->mName.data;
    if (mesh->node == PT_NO_INDEX)
        mesh->node = number;
    if (!node->is_visible || !node->node->mNumMeshes)
        return;
    if (!have_same_materials(node->model, node_at(a, mesh->node)->model))
        pt_reader_warn(a->reader,
                       "node \"%.200s\" gets the materials of \"%.200s\", whose mesh it shares; "
                       "export glTF to keep its own",
                       name, node_at(a, mesh->node)->node->mName.data);
    PT_FBX_EACH_INPUT (skin, mesh, "Deformer", "Skin")
        check_fbx_skin(a, node, skin->source);
    if (has_morph_weight(mesh))
        pt_reader_warn(a->reader,
                       "node \"%.200s\": its blend shapes (morph targets) are left out; export "
                       "glTF to keep them",
                       name);
    if (pt_fbx_source(mesh, "Deformer", "VertexCacheDeformer"))
        pt_reader_warn(a->reader, "node \"%.200s\": its vertex cache is left out", name);
    if (pt_fbx_value_at(pt_fbx_child(mesh->record, "Smoothness"), 0).number >= SMOOTHNESS_MEDIUM)
        pt_reader_warn(a->reader, "subdivision is left out; apply it before exporting");
}

/* assimp composes every transform with its parent's in the plain way, which FBX calls RSrs. RrSs
 * differs from that under uneven scales, and Rrs, which drops the parent's scale, under any. */
static void check_scale_inheritance(pt_assimp *a, const pt_assimp_node *node) {
    enum { RrSs, RSrs, Rrs };
    double scale[3], turn[3], type = pt_fbx_number(node->model, "InheritType", RSrs);
    pt_fbx_vector(node_at(a, node->parent)->model, "Lcl Scaling", 1, scale);
    pt_fbx_vector(node->model, "Lcl Rotation", 0, turn);
    bool is_uneven = fabs(scale[0] - scale[1]) + fabs(scale[1] - scale[2]) > fabs(scale[0]) / 1000;
    bool is_turned = fabs(turn[0]) + fabs(turn[1]) + fabs(turn[2]) > 0.01;
    if ((type == RrSs && is_uneven && is_turned) ||
        (type == Rrs && (is_uneven || fabs(scale[0] - 1) > 0.001)))
        pt_reader_warn(
            a->reader,
            "node \"%.200s\": its InheritType is ignored, so it takes all of its parent's scale",
            node->node->mName.data);
}

static void check_fbx_node(pt_assimp *a, uint32_t number) {
    const pt_assimp_node *node = node_at(a, number);
    PT_FBX_EACH_INPUT (input, node->model, "Geometry", NULL) {
        if (strcmp(input->source->subclass, "Mesh") == 0)
            check_fbx_mesh(a, number, input->source);
        else if (node->is_visible &&
                 pt_is_listed("Nurb NurbsSurface TrimNurbsSurface Patch", input->source->subclass))
            pt_reader_warn(
                a->reader,
                "NURBS and patches are left out; convert them to polygons before exporting");
    }
    if (!node->model || node->parent == PT_NO_INDEX)
        return;
    if (node->is_visible && (node->node->mNumMeshes || node->node->mNumChildren))
        check_scale_inheritance(a, node);
    PT_FBX_EACH_INPUT (input, node->model, "Model", NULL)
        if (strcmp(input->property, "LookAtProperty") == 0)
            pt_reader_warn(
                a->reader,
                "node \"%.200s\": its look-at target is ignored, and its own rotation is used",
                node->node->mName.data);
}

static void check_dae_skin(pt_assimp *a, const pt_assimp_node *node, const pt_map *numbers) {
    for (unsigned i = 0; node->is_visible && i < node->node->mNumMeshes; i++) {
        const struct aiMesh *mesh = a->scene->mMeshes[node->node->mMeshes[i]];
        for (unsigned j = 0; j < mesh->mNumBones; j++) {
            pt_assimp_matrix inverse_bind = pt_assimp_widen(&mesh->mBones[j]->mOffsetMatrix);
            if (!is_bind_pose(a, node, pt_map_get(numbers, mesh->mBones[j]->mName.data),
                              &inverse_bind))
                warn_of_skin(a, node);
        }
    }
}

/* assimp rounds vertices to floats, which have 24 bits. The warning starts where fewer than 12 of
 * those are left for the whole model. assimp's own boxes are wrong beyond a million. */
static void check_precision(pt_assimp *a) {
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (unsigned i = 0; i < a->scene->mNumMeshes; i++) {
        const struct aiMesh *mesh = a->scene->mMeshes[i];
        const float *coordinates = (const float *)mesh->mVertices;
        for (size_t j = 0; j < (size_t)3 * mesh->mNumVertices; j++) {
            low[j % 3] = PT_MIN(low[j % 3], coordinates[j]);
            high[j % 3] = PT_MAX(high[j % 3], coordinates[j]);
        }
    }
    double distance = hypot(low[0], hypot(low[1], low[2]));
    if (a->scene->mNumMeshes &&
        distance > 4096 * hypot(high[0] - low[0], hypot(high[1] - low[1], high[2] - low[2])))
        pt_reader_warn(a->reader,
                       "its vertices are %.3g from zero, and lose precision; move them nearer, or "
                       "export OBJ or PLY",
                       distance);
}

bool pt_assimp_warn_of_omissions(pt_assimp *a, pt_error *err) {
    uint32_t count = PT_ITEM_COUNT(a->nodes, pt_assimp_node);
    pt_map numbers = {0}; /* assimp ties a COLLADA skin to its joints by their names. */
    bool done = true;
    for (uint32_t i = count; done && !a->is_fbx && i-- > 0;)
        done = pt_map_put(&numbers, node_at(a, i)->node->mName.data, i, err);
    for (uint32_t i = 0; done && i < count; i++) {
        if (a->is_fbx)
            check_fbx_node(a, i);
        else
            check_dae_skin(a, node_at(a, i), &numbers);
    }
    pt_map_free(&numbers);
    check_precision(a);
    return done;
}
