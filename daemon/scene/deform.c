/* Morph targets, then linear blend skinning, as glTF defines them. */
#include "daemon/scene/animation.h"

#include "base/parallel.h"

bool pt_deforms(const pt_source_object *object) {
    bool weighted = object->tracks && object->tracks->channels[PT_WEIGHTS];
    const cJSON *weight = NULL;
    cJSON_ArrayForEach (weight, pt_json_get(object->json, "weights"))
        weighted |= weight->valuedouble != 0;
    for (uint32_t i = 0; object->mesh && i < object->mesh->part_count; i++) {
        const pt_part *part = &object->mesh->parts[i];
        if ((object->skin && part->joints) || (weighted && part->target_count))
            return true;
    }
    return false;
}

typedef struct {
    const pt_part *part;
    const float *weights;
    const pt_transform *world, *joints;
    uint32_t joint_count;
    pt_vec3 *positions, *normals;
    pt_vec4 *tangents;
} deformation;

/* Exporters round weights, so they are made to sum to 1. A vertex with none follows its node. */
static pt_transform transform_of(const deformation *d, size_t vertex) {
    const pt_part *part = d->part;
    pt_transform sum = {0};
    double total = 0;
    for (size_t i = vertex * part->influences; part->joints && i < (vertex + 1) * part->influences;
         i++) {
        double weight = part->joint_weights[i];
        if (!(weight > 0 && weight < INFINITY) || part->joints[i] >= d->joint_count)
            continue;
        const pt_transform *joint = &d->joints[part->joints[i]];
        sum = (pt_transform){pt_point_along(sum.x, joint->x, weight),
                             pt_point_along(sum.y, joint->y, weight),
                             pt_point_along(sum.z, joint->z, weight),
                             pt_point_along(sum.origin, joint->origin, weight)};
        total += weight;
    }
    if (total == 0)
        return *d->world;
    return (pt_transform){pt_point_scaled(sum.x, 1 / total), pt_point_scaled(sum.y, 1 / total),
                          pt_point_scaled(sum.z, 1 / total),
                          pt_point_scaled(sum.origin, 1 / total)};
}

static void deform_vertices(void *context, size_t begin, size_t end) {
    const deformation *d = context;
    const pt_part *part = d->part;
    for (size_t i = begin; i < end; i++) {
        pt_point position = pt_point_in(part->positions, i),
                 normal = part->normals ? pt_point_in(part->normals, i) : (pt_point){0};
        for (uint32_t t = 0; t < part->target_count; t++) {
            if (d->weights[t] != 0 && part->targets[t].positions)
                position = pt_point_along(position, pt_point_in(part->targets[t].positions, i),
                                          d->weights[t]);
            if (d->weights[t] != 0 && part->targets[t].normals)
                normal =
                    pt_point_along(normal, pt_point_in(part->targets[t].normals, i), d->weights[t]);
        }
        pt_transform transform = transform_of(d, i),
                     for_normals = pt_transform_for_normals(&transform);
        double side = pt_transform_determinant(&transform) < 0 ? -1 : 1;
        d->positions[i] = pt_narrow(pt_transform_point(&transform, position));
        if (part->normals)
            d->normals[i] = pt_narrow(
                pt_point_scaled(pt_point_unit(pt_transform_vector(&for_normals, normal)), side));
        if (part->tangents) {
            pt_vec3 tangent =
                pt_narrow(pt_transform_vector(&transform, pt_point_in(part->tangents + i, i)));
            d->tangents[i] =
                pt_v4(tangent.x, tangent.y, tangent.z, part->tangents[4 * i + 3] * (float)side);
        }
    }
}

static const pt_transform *world_of(const pt_source *source, const pt_transform *worlds,
                                    uint32_t object) {
    return worlds ? &worlds[object] : &pt_object_at(source, object)->world;
}

static bool place_joints(const pt_source *source, const pt_source_object *object,
                         const pt_transform *worlds, deformation *d, pt_arena *arena,
                         pt_error *err) {
    const pt_skin *skin = object->skin;
    pt_transform *joints = pt_arena_alloc(arena, skin->joint_count, sizeof *joints, err);
    for (size_t i = 0; joints && i < skin->joint_count; i++) {
        const float *m = skin->inverse_binds ? skin->inverse_binds + 16 * i : NULL;
        pt_transform bind = m ? (pt_transform){pt_point_in(m, 0), pt_point_in(m + 4, 0),
                                               pt_point_in(m + 8, 0), pt_point_in(m + 12, 0)}
                              : PT_IDENTITY;
        joints[i] = pt_transform_compose(
            world_of(source, worlds, pt_use_of(source, object)->node_objects[skin->joints[i]]),
            &bind);
    }
    d->joints = joints;
    d->joint_count = skin->joint_count;
    return joints != NULL;
}

const pt_mesh *pt_deform(const pt_source *source, const pt_source_object *object,
                         const pt_transform *worlds, const double *time, pt_arena *arena,
                         pt_error *err) {
    deformation d = {.world =
                         world_of(source, worlds, (uint32_t)(object - pt_object_at(source, 0)))};
    pt_mesh *mesh = pt_arena_alloc(arena, 1, sizeof *mesh, err);
    if (!mesh || (object->skin && !place_joints(source, object, worlds, &d, arena, err)) ||
        !(mesh->parts = pt_arena_alloc(arena, object->mesh->part_count, sizeof *mesh->parts, err)))
        return NULL;
    for (; mesh->part_count < object->mesh->part_count; mesh->part_count++) {
        const pt_part *part = d.part = &object->mesh->parts[mesh->part_count];
        float *weights = pt_arena_alloc(arena, part->target_count, sizeof *weights, err);
        d.positions = pt_arena_alloc(arena, part->vertex_count, sizeof *d.positions, err);
        d.normals =
            pt_arena_alloc(arena, part->normals ? part->vertex_count : 0, sizeof *d.normals, err);
        d.tangents =
            pt_arena_alloc(arena, part->tangents ? part->vertex_count : 0, sizeof *d.tangents, err);
        if (!(d.weights = weights) || !d.positions || !d.normals || !d.tangents)
            return NULL;
        pt_weights_at(object, time, weights, part->target_count);
        pt_parallel_for(part->vertex_count, 1 << 13, deform_vertices, &d);
        pt_part *deformed = &mesh->parts[mesh->part_count];
        *deformed = *part;
        deformed->positions = (const float *)d.positions;
        deformed->normals = part->normals ? (const float *)d.normals : NULL;
        deformed->tangents = part->tangents ? (const float *)d.tangents : NULL;
    }
    return mesh;
}
