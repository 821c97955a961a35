/* Morph targets, then linear blend skinning, as glTF defines them. */
#include "daemon/scene/animation.h"

#include "base/parallel.h"

uint32_t pt_morph_target_count(const pt_geometry *geometry) {
    const pt_mesh *mesh = geometry ? geometry->mesh : NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; mesh && i < mesh->submesh_count; i++)
        count = PT_MAX(count, mesh->submeshes[i].target_count);
    return count;
}

bool pt_deforms(const pt_graph_object *row) {
    const pt_object *object = row->object;
    bool weighted = pt_is_animated(row, PT_WEIGHTS) ||
                    pt_keyframes_find(object->element.keyframes, NULL, NULL, "weights");
    for (uint32_t i = 0; i < object->weight_count; i++)
        weighted |= object->weights[i] != 0;
    for (uint32_t i = 0; (weighted || object->skin) && i < pt_submesh_count(object->geometry);
         i++) {
        const pt_submesh *part = pt_submesh_at(object->geometry, i);
        if (part && ((object->skin && part->joints) || (weighted && part->target_count)))
            return true;
    }
    return false;
}

typedef struct {
    const pt_submesh *part;
    const pt_deformation *by;
    pt_vec3 *positions, *normals;
    pt_vec4 *tangents;
} vertex_loop;

/* Exporters round weights, so they are made to sum to 1. A vertex with none follows its node. */
static pt_transform transform_of(const vertex_loop *d, size_t vertex) {
    const pt_submesh *part = d->part;
    pt_transform sum = {0};
    double total = 0;
    for (size_t i = vertex * part->influences; part->joints && i < (vertex + 1) * part->influences;
         i++) {
        double weight = part->joint_weights[i];
        if (!(weight > 0 && weight < INFINITY) || part->joints[i] >= d->by->joint_count)
            continue;
        const pt_transform *joint = &d->by->joints[part->joints[i]];
        sum = (pt_transform){pt_point_along(sum.x, joint->x, weight),
                             pt_point_along(sum.y, joint->y, weight),
                             pt_point_along(sum.z, joint->z, weight),
                             pt_point_along(sum.origin, joint->origin, weight)};
        total += weight;
    }
    if (total == 0)
        return d->by->world;
    return (pt_transform){pt_point_scaled(sum.x, 1 / total), pt_point_scaled(sum.y, 1 / total),
                          pt_point_scaled(sum.z, 1 / total),
                          pt_point_scaled(sum.origin, 1 / total)};
}

static void deform_vertices(void *context, size_t begin, size_t end) {
    const vertex_loop *d = context;
    const pt_submesh *part = d->part;
    for (size_t i = begin; i < end; i++) {
        pt_point position = pt_point_in(part->positions, i),
                 normal = part->normals ? pt_point_in(part->normals, i) : (pt_point){0},
                 along = part->tangents ? pt_point_in(part->tangents + i, i) : (pt_point){0};
        for (uint32_t t = 0; t < part->target_count; t++) {
            const pt_morph_target *target = &part->targets[t];
            double weight = d->by->weights[t];
            if (weight != 0 && target->positions)
                position = pt_point_along(position, pt_point_in(target->positions, i), weight);
            if (weight != 0 && target->normals)
                normal = pt_point_along(normal, pt_point_in(target->normals, i), weight);
            if (weight != 0 && target->tangents)
                along = pt_point_along(along, pt_point_in(target->tangents, i), weight);
        }
        pt_transform transform = transform_of(d, i),
                     for_normals = pt_transform_for_normals(&transform);
        double side = pt_transform_determinant(&transform) < 0 ? -1 : 1;
        d->positions[i] = pt_narrow(pt_transform_point(&transform, position));
        if (part->normals)
            d->normals[i] = pt_narrow(
                pt_point_scaled(pt_point_unit(pt_transform_vector(&for_normals, normal)), side));
        if (part->tangents) {
            pt_vec3 tangent = pt_narrow(pt_transform_vector(&transform, along));
            d->tangents[i] =
                pt_v4(tangent.x, tangent.y, tangent.z, part->tangents[4 * i + 3] * (float)side);
        }
    }
}

static const pt_transform *world_of(const pt_graph *graph, const pt_transform *worlds,
                                    uint32_t object) {
    return worlds ? &worlds[object] : &graph->objects[object].world;
}

bool pt_deformation_at(const pt_graph *graph, uint32_t object, const pt_transform *worlds,
                       const double *time, pt_arena *arena, pt_deformation *d, pt_error *err) {
    const pt_graph_object *row = &graph->objects[object];
    const pt_skin *skin = row->object->skin;
    *d = (pt_deformation){.world = *world_of(graph, worlds, object),
                          .joint_count = skin ? skin->joint_count : 0,
                          .weight_count = pt_morph_target_count(row->geometry)};
    d->joints = pt_arena_alloc(arena, d->joint_count, sizeof *d->joints, err);
    d->weights = pt_arena_alloc(arena, d->weight_count, sizeof *d->weights, err);
    if (!d->joints || !d->weights)
        return false;
    pt_weights_at(row, time, d->weights, d->weight_count);
    for (size_t i = 0; skin && i < skin->joint_count; i++) {
        const float *m = skin->inverse_binds ? skin->inverse_binds + 16 * i : NULL;
        pt_transform bind = m ? (pt_transform){pt_point_in(m, 0), pt_point_in(m + 4, 0),
                                               pt_point_in(m + 8, 0), pt_point_in(m + 12, 0)}
                              : PT_IDENTITY;
        uint32_t joint = pt_node_object(&graph->uses[row->use], skin->joints[i]);
        d->joints[i] = pt_transform_compose(world_of(graph, worlds, joint), &bind);
    }
    return true;
}

const pt_mesh *pt_deform(const pt_mesh *mesh, const pt_deformation *deformation, pt_arena *arena,
                         pt_error *err) {
    pt_mesh *deformed = pt_arena_alloc(arena, 1, sizeof *deformed, err);
    pt_submesh *submeshes = pt_arena_alloc(arena, mesh->submesh_count, sizeof *submeshes, err);
    if (!deformed || !submeshes)
        return NULL;
    *deformed = (pt_mesh){.submeshes = submeshes, .submesh_count = mesh->submesh_count};
    for (uint32_t i = 0; i < mesh->submesh_count; i++) {
        const pt_submesh *part = &mesh->submeshes[i];
        size_t count = part->vertex_count;
        vertex_loop loop = {
            .part = part,
            .by = deformation,
            .positions = pt_arena_alloc(arena, count, sizeof(pt_vec3), err),
            .normals = pt_arena_alloc(arena, part->normals ? count : 0, sizeof(pt_vec3), err),
            .tangents = pt_arena_alloc(arena, part->tangents ? count : 0, sizeof(pt_vec4), err)};
        if (!loop.positions || !loop.normals || !loop.tangents)
            return NULL;
        pt_parallel_for(count, 1 << 13, deform_vertices, &loop);
        submeshes[i] = *part;
        submeshes[i].positions = (const float *)loop.positions;
        submeshes[i].normals = part->normals ? (const float *)loop.normals : NULL;
        submeshes[i].tangents = part->tangents ? (const float *)loop.tangents : NULL;
    }
    return deformed;
}
