/* Vertex attributes on the device: normals, colours, texture coordinates and tangents. They are
 * apart from the BVH, so that a material which needs more of them costs no build. Those of many
 * submeshes are written together, as one batch, since each allocation waits for the device. */
#include "daemon/scene/sync/geometry.h"

#include "daemon/scene/tangents.h"

/* Where a submesh's arrays lie in a batch, in bytes. */
typedef struct {
    size_t vertices, corners, indices, end;
} extent;

static extent extent_at(size_t start, const pt_attribute_request *request, bool with_indices) {
    size_t corners = (size_t)3 * request->submesh->triangle_count;
    extent e = {.vertices = start};
    e.corners = e.vertices + request->submesh->vertex_count * sizeof(pt_vertex);
    e.indices = e.corners +
                (request->needs & PT_NEEDS_CORNERS ? corners * sizeof(pt_corner_attributes) : 0);
    e.end = e.indices + (with_indices ? (corners * sizeof(uint32_t) + 15) / 16 * 16 : 0);
    return e;
}

static size_t batch_bytes(const pt_attribute_request *requests, size_t count, bool with_indices) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = extent_at(bytes, &requests[i], with_indices).end;
    /* Never 0, so that a batch of empty meshes has an address too. */
    return PT_MAX(bytes, sizeof(pt_vertex));
}

static pt_attribute_task task_for(const pt_attribute_request *request, pt_vertex_source source,
                                  char *batch, extent e) {
    bool has_corners = request->needs & PT_NEEDS_CORNERS;
    if (!(request->needs & PT_NEEDS_TANGENTS))
        source.tangents = NULL;
    return (pt_attribute_task){.to_world = *request->to_world,
                               .source = source,
                               .vertices = (pt_vertex *)(batch + e.vertices),
                               .corners =
                                   has_corners ? (pt_corner_attributes *)(batch + e.corners) : NULL,
                               .vertex_count = request->submesh->vertex_count,
                               .triangle_count = has_corners ? request->submesh->triangle_count : 0,
                               .mirrored = request->mirrored};
}

/* Tells the requests where their attributes are in a batch that was written on the host. */
static void hand_out(const pt_resource *owner, const char *batch,
                     const pt_attribute_request *requests, size_t count) {
    extent e = {0};
    for (size_t i = 0; i < count; i++) {
        e = extent_at(e.end, &requests[i], true);
        bool has_corners = requests[i].needs & PT_NEEDS_CORNERS;
        *requests[i].result = (pt_resident_attributes){
            .owner = owner,
            .indices = (const uint32_t *)(batch + e.indices),
            .vertices = (const pt_vertex *)(batch + e.vertices),
            .corners = has_corners ? (const pt_corner_attributes *)(batch + e.corners) : NULL,
            .needs = requests[i].needs};
    }
}

static bool lacks_tangents(const pt_attribute_request *request) {
    return (request->needs & PT_NEEDS_TANGENTS) && !request->submesh->tangents;
}

static const float *generate_tangents(const pt_attribute_request *request, pt_arena *arena,
                                      pt_error *err) {
    const pt_submesh *part = request->submesh;
    float *tangents = pt_arena_alloc(arena, part->triangle_count, 12 * sizeof *tangents, err);
    const float *uvs =
        request->needs & PT_NEEDS_TANGENTS_ON_SECOND_UVS ? part->second_uvs : part->uvs;
    return tangents && pt_make_tangents(part, uvs, tangents, err) ? tangents : NULL;
}

static bool write_on_host(const pt_attribute_request *request, char *batch, extent e,
                          pt_error *err) {
    const pt_submesh *part = request->submesh;
    pt_arena scratch = {0};
    pt_vertex_source source = {.indices = part->indices,
                               .colors = part->colors,
                               .normals = part->normals,
                               .uvs = part->uvs,
                               .second_uvs = part->second_uvs,
                               .tangents = part->tangents,
                               .tangents_by_corner = lacks_tangents(request)};
    if (source.tangents_by_corner)
        source.tangents = generate_tangents(request, &scratch, err);
    bool done = source.tangents || !source.tangents_by_corner;
    if (done) {
        pt_attribute_task task = task_for(request, source, batch, e);
        pt_attributes_write_on_host(&task);
    }
    pt_arena_free(&scratch);
    return done;
}

/* The indices go to the device from where they are, and the rest through `written`. */
static const char *upload_batch(pt_resource *owner, const pt_attribute_request *requests,
                                size_t count, pt_error *err) {
    pt_arena scratch = {0};
    char *written = pt_arena_alloc(&scratch, batch_bytes(requests, count, false), 1, err);
    pt_host_array *arrays = pt_arena_alloc(&scratch, count, 2 * sizeof *arrays, err);
    bool done = written && arrays;
    extent e = {0};
    for (size_t i = 0; done && i < count; i++) {
        const pt_submesh *part = requests[i].submesh;
        e = extent_at(e.end, &requests[i], false);
        done = write_on_host(&requests[i], written, e, err);
        arrays[2 * i] = (pt_host_array){.data = written + e.vertices, .bytes = e.end - e.vertices};
        arrays[2 * i + 1] = (pt_host_array){.data = part->indices,
                                            .bytes = part->triangle_count * sizeof(uint32_t[3])};
    }
    const char *resident = NULL;
    if (done && !e.end)
        resident = pt_upload(&owner->device, NULL, batch_bytes(requests, count, true), err);
    else if (done && pt_upload_arrays(&owner->device, arrays, 2 * count, err))
        for (size_t i = 0; !resident; i++)
            resident = arrays[i].resident;
    pt_arena_free(&scratch);
    return resident;
}

bool pt_attributes_upload(pt_resource *owner, const pt_attribute_request *requests, size_t count,
                          pt_error *err) {
    const char *batch = count ? upload_batch(owner, requests, count, err) : NULL;
    if (batch)
        hand_out(owner, batch, requests, count);
    return batch || !count;
}

/* A cached batch, or cached tangents. */
typedef struct {
    pt_resource resource;
    const void *resident;
} resident_block;

typedef struct {
    const pt_attribute_request *requests;
    size_t count;
} batch_params;

static bool make_batch(void *resource, const void *params, pt_error *err) {
    resident_block *made = resource;
    const batch_params *p = params;
    made->resident = upload_batch(&made->resource, p->requests, p->count, err);
    return made->resident != NULL;
}

static void hash_request(pt_digester *digester, const pt_attribute_request *request,
                         uint32_t needs) {
    const uint32_t words[] = {request->number, needs};
    PT_DIGESTER_ADD(digester, request->geometry->digest);
    PT_DIGESTER_ADD(digester, words);
}

bool pt_attributes_obtain(pt_resource *user, const pt_attribute_request *requests, size_t count,
                          pt_error *err) {
    if (!count)
        return true;
    pt_digester digester;
    pt_digester_begin(&digester, "attributes");
    for (size_t i = 0; i < count; i++) {
        hash_request(&digester, &requests[i], requests[i].needs);
        pt_digester_add(&digester, requests[i].to_world, offsetof(pt_transform, origin));
    }
    const resident_block *batch = pt_resource_obtain(
        user, &digester,
        (pt_resource_maker){.size = sizeof *batch,
                            .make = make_batch,
                            .params = &(batch_params){.requests = requests, .count = count}},
        err);
    if (batch)
        hand_out(&batch->resource, batch->resident, requests, count);
    return batch != NULL;
}

/* ---- Objects with subtrees, whose attributes the device writes ---- */

static bool make_tangents(void *resource, const void *params, pt_error *err) {
    resident_block *made = resource;
    const pt_attribute_request *request = params;
    pt_arena scratch = {0};
    const float *tangents = generate_tangents(request, &scratch, err);
    if (tangents)
        made->resident =
            PT_UPLOAD(&made->resource, tangents, (size_t)12 * request->submesh->triangle_count);
    pt_arena_free(&scratch);
    return tangents != NULL;
}

static bool add_generated_tangents(pt_resource *user, const pt_attribute_request *request,
                                   pt_vertex_source *source, pt_error *err) {
    pt_digester digester;
    pt_digester_begin(&digester, "tangents");
    hash_request(&digester, request, request->needs & PT_NEEDS_TANGENTS);
    const resident_block *tangents = pt_resource_obtain(
        user, &digester,
        (pt_resource_maker){.size = sizeof *tangents, .make = make_tangents, .params = request},
        err);
    source->tangents = tangents ? tangents->resident : NULL;
    source->tangents_by_corner = true;
    return tangents != NULL;
}

/* The requests of one kind, and for those of objects with subtrees the arrays on the device. */
typedef struct {
    pt_attribute_request *requests;
    const pt_mesh_source **sources;
    size_t count;
} request_list;

static bool write_on_device(pt_resource *owner, const request_list *list, pt_arena *scratch,
                            pt_error *err) {
    pt_attribute_task *tasks = pt_arena_alloc(scratch, list->count, sizeof *tasks, err);
    if (!tasks)
        return false;
    char *batch = (char *)pt_upload(&owner->device, NULL,
                                    batch_bytes(list->requests, list->count, false), err);
    if (!batch)
        return false;
    extent e = {0};
    for (size_t i = 0; i < list->count; i++) {
        const pt_attribute_request *request = &list->requests[i];
        pt_vertex_source source = list->sources[i]->submeshes[request->number].vertices;
        if (lacks_tangents(request) && !add_generated_tangents(owner, request, &source, err))
            return false;
        e = extent_at(e.end, request, false);
        tasks[i] = task_for(request, source, batch, e);
        *request->result = (pt_resident_attributes){.owner = owner,
                                                    .indices = source.indices,
                                                    .vertices = tasks[i].vertices,
                                                    .corners = tasks[i].corners,
                                                    .needs = request->needs};
    }
    return pt_attributes_write_on_device(pt_cache_device(owner->cache), tasks,
                                         (uint32_t)list->count, err);
}

/* ---- The flattened objects of a scene ---- */

/* The attributes that a submesh had in the last scene, if they still hold. A translation changes
 * none. A hidden object keeps them, for when it is shown again. */
static const pt_resident_attributes *inherited(const pt_geometry_sync *s, uint32_t object,
                                               uint32_t submesh) {
    const pt_placement *now = &s->geometry->placements[object];
    pt_object_change change = pt_change_of(s->params, object);
    if (!s->last || (change.flags & (PT_CHANGED_GEOMETRY | PT_CHANGED_LINEAR_PART)))
        return NULL;
    const pt_placement *was = &s->last->placements[change.previous];
    const pt_resident_attributes *attributes = &was->submeshes[submesh].attributes;
    /* Those that the device wrote have their indices in the mesh's source. */
    bool holds = (was->kind == PT_FLATTENED || was->kind == PT_ABSENT) && attributes->owner &&
                 (!was->source || was->source == now->source) &&
                 (now->kind == PT_ABSENT || (now->kind == PT_FLATTENED &&
                                             attributes->needs == now->submeshes[submesh].needs));
    return holds ? attributes : NULL;
}

/* Whether the batches that would be inherited are mostly garbage. One body that has come to rest
 * keeps the whole batch of its last move alive, so a simulation could pile them up. */
static bool inherits_garbage(const pt_geometry_sync *s, bool *garbage, pt_error *err) {
    enum { MAX_OVERHEAD = 3, NEGLIGIBLE_BYTES = 1 << 20 };
    pt_resource *batches = pt_resource_create(s->params->cache, sizeof *batches, NULL, err);
    uint64_t in_use = 0;
    bool done = batches != NULL;
    for (uint32_t i = 0; done && i < s->params->graph->object_count; i++) {
        for (uint32_t k = 0; done && k < s->geometry->placements[i].submesh_count; k++) {
            const pt_resident_attributes *attributes = inherited(s, i, k);
            const pt_submesh *part = pt_object_submesh(&s->params->graph->objects[i], k);
            if (!attributes || !part)
                continue;
            pt_attribute_request request = {.submesh = part, .needs = attributes->needs};
            in_use += extent_at(0, &request, true).end;
            done = pt_resource_use(batches, attributes->owner, err);
        }
    }
    *garbage = done && pt_resource_device_bytes(batches) > MAX_OVERHEAD * in_use + NEGLIGIBLE_BYTES;
    pt_release(batches);
    return done;
}

static bool list_requests(pt_geometry_sync *s, request_list lists[2], pt_error *err) {
    bool start_afresh = false;
    if (s->last && !inherits_garbage(s, &start_afresh, err))
        return false;
    for (uint32_t i = 0; i < s->params->graph->object_count; i++) {
        const pt_graph_object *object = &s->params->graph->objects[i];
        const pt_placement *placement = &s->geometry->placements[i];
        request_list *list = &lists[placement->subtree != PT_NONE];
        for (uint32_t k = 0; k < placement->submesh_count; k++) {
            pt_placed_submesh *submesh = &placement->submeshes[k];
            const pt_resident_attributes *old = start_afresh ? NULL : inherited(s, i, k);
            if (old) {
                submesh->attributes = *old;
                if (!pt_resource_use(&s->geometry->resource, old->owner, err))
                    return false;
            } else if (placement->kind == PT_FLATTENED && submesh->needs) {
                list->sources[list->count] = placement->source;
                list->requests[list->count++] =
                    (pt_attribute_request){.geometry = object->geometry,
                                           .number = k,
                                           .submesh = pt_object_submesh(object, k),
                                           .to_world = &object->world,
                                           .mirrored = pt_mirrors(&object->world),
                                           .needs = submesh->needs,
                                           .result = &submesh->attributes};
            }
        }
    }
    return true;
}

bool pt_geometry_flatten_attributes(pt_geometry_sync *s, pt_error *err) {
    pt_resource *user = &s->geometry->resource;
    request_list lists[2] = {0}; /* Of static objects, and of those with subtrees. */
    for (size_t i = 0; i < PT_COUNT(lists); i++) {
        size_t most = s->geometry->row_count;
        lists[i].requests = pt_arena_alloc(&s->scratch, most, sizeof *lists[i].requests, err);
        lists[i].sources = pt_arena_alloc(&s->scratch, most, sizeof(void *), err);
        if (!lists[i].requests || !lists[i].sources)
            return false;
    }
    if (!list_requests(s, lists, err) ||
        !pt_attributes_obtain(user, lists[0].requests, lists[0].count, err))
        return false;
    if (!lists[1].count)
        return true;
    pt_resource *batch = pt_resource_create(user->cache, sizeof *batch, user->cancelled, err);
    bool done = batch && write_on_device(batch, &lists[1], &s->scratch, err) &&
                pt_resource_use(user, batch, err);
    pt_release(batch);
    return done;
}
