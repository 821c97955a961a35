/* Traces the same random rays through a model with a back end and with Embree, and prints as JSON
 * how often they differ and how fast each was on one thread.
 *
 *     compare_traversal DEVICE ROOT PATH RAYS */
#include "base/clock.h"
#include "base/parallel.h"
#include "daemon/import/importer.h"
#include "daemon/scene/scene.h"
#include "gpu/accel/embree.h"
#include "gpu/kernel/geom/shapes.h"
#include "gpu/kernel/sample/sampler.h"
#include "protocol/catalog.h"

#include <stdio.h>
#include <stdlib.h>

static pt_error err;

static void require(bool condition) {
    if (!condition) {
        fprintf(stderr, "compare_traversal: %s\n", err.message);
        exit(EXIT_FAILURE);
    }
}

/* From the graph's meshes, so that nothing of our sync or builder is in Embree's answer. */
static RTCScene make_embree_scene(RTCDevice embree, const pt_graph *graph,
                                  enum RTCSceneFlags flags) {
    RTCScene scene = rtcNewScene(embree);
    rtcSetSceneFlags(scene, flags);
    rtcSetSceneBuildQuality(scene, RTC_BUILD_QUALITY_HIGH);
    for (uint32_t i = 0; i < graph->object_count; i++) {
        const pt_graph_object *object = &graph->objects[i];
        const pt_geometry *geometry = object->object->geometry;
        for (uint32_t j = 0; object->visible && j < pt_submesh_count(geometry); j++) {
            const pt_submesh *part = pt_submesh_at(geometry, j);
            require(part || pt_fail(&err, PT_E_INVALID_PARAMS, "the scene has a sphere"));
            RTCGeometry mesh = rtcNewGeometry(embree, RTC_GEOMETRY_TYPE_TRIANGLE);
            pt_vec3 *points =
                rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3,
                                        sizeof *points, part->vertex_count);
            for (uint32_t v = 0; v < part->vertex_count; v++)
                points[v] = pt_narrow(pt_transform_point(
                    &object->world, pt_widen(((const pt_vec3 *)part->positions)[v])));
            memcpy(rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12,
                                           part->triangle_count),
                   part->indices, (size_t)12 * part->triangle_count);
            rtcCommitGeometry(mesh);
            rtcAttachGeometry(scene, mesh);
            rtcReleaseGeometry(mesh);
        }
    }
    rtcCommitScene(scene);
    return scene;
}

static double trace_with_embree(RTCScene scene, const pt_ray *rays, float *distances,
                                uint32_t count) {
#if RTC_VERSION_MAJOR < 4
    struct RTCIntersectContext context;
    rtcInitIntersectContext(&context);
#endif
    double start = pt_now();
    for (uint32_t i = 0; i < count; i++) {
        const pt_ray *r = &rays[i];
        struct RTCRayHit query = {{r->origin.x, r->origin.y, r->origin.z, 0, r->direction.x,
                                   r->direction.y, r->direction.z, 0, r->distance, ~0u, 0, 0},
                                  {.geomID = RTC_INVALID_GEOMETRY_ID}};
#if RTC_VERSION_MAJOR < 4
        rtcIntersect1(scene, &context, &query);
#else
        rtcIntersect1(scene, &query, NULL);
#endif
        distances[i] = query.ray.tfar;
    }
    return pt_now() - start;
}

/* From anywhere in the bounds, in any direction; one in 64 runs along an axis. */
static pt_ray random_ray(uint32_t index, pt_box bounds) {
    uint32_t a[4] = {index, 0, 0, 0}, b[4] = {index, 1, 0, 0};
    pt_philox(a, 1, 2);
    pt_philox(b, 1, 2);
    pt_vec3 place = pt_v3(pt_unit_float(a[0]), pt_unit_float(a[1]), pt_unit_float(a[2])),
            direction = pt_splat(0);
    float z = 2 * pt_unit_float(b[0]) - 1;
    if (index % 64)
        direction = pt_cylindrical(pt_safe_sqrt(1 - z * z), pt_unit_float(b[1]), z);
    else
        pt_set_axis(&direction, b[1] % 3, copysignf(1, z));
    return (pt_ray){pt_add(bounds.low, pt_mul(place, pt_box_size(bounds))), 1e30f, direction, 0};
}

static void compare(const pt_graph *graph, pt_device *device, const pt_kernel_scene *scene,
                    pt_box bounds, uint32_t count) {
    pt_arena arena = {0};
    pt_ray *rays = pt_arena_alloc(&arena, count, sizeof *rays, &err);
    pt_hit *hits = pt_arena_alloc(&arena, count, sizeof *hits, &err);
    float *distances = pt_arena_alloc(&arena, count, sizeof *distances, &err);
    require(rays && hits && distances);
    for (uint32_t i = 0; i < count; i++)
        rays[i] = random_ray(i, bounds);
    RTCDevice embree = rtcNewDevice("threads=1");
    RTCScene fast = make_embree_scene(embree, graph, RTC_SCENE_FLAG_NONE),
             robust = make_embree_scene(embree, graph, RTC_SCENE_FLAG_ROBUST);
    double ours = INFINITY, theirs = INFINITY;
    for (int run = 0; run < 3; run++) {
        double start = pt_now();
        require(pt_device_trace(device, scene, rays, hits, count, &err));
        ours = fmin(ours, pt_now() - start);
        theirs = fmin(theirs, trace_with_embree(fast, rays, distances, count));
    }
    trace_with_embree(robust, rays, distances, count);
    uint32_t hit_count = 0, differences = 0;
    for (uint32_t i = 0; i < count; i++) {
        hit_count += hits[i].primitive != PT_NONE;
        differences +=
            !(fabsf(hits[i].distance - distances[i]) <= 1e-4f * pt_length(pt_box_size(bounds)));
    }
    printf("{\"rays\":%u,\"hits\":%u,\"differences\":%u,\"mrays\":%.3f,\"embree_mrays\":%.3f}\n",
           count, hit_count, differences, count / ours / 1e6, count / theirs / 1e6);
    rtcReleaseScene(fast);
    rtcReleaseScene(robust);
    rtcReleaseDevice(embree);
    pt_arena_free(&arena);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], PT_IMPORT_ARGUMENT) == 0)
        return pt_import_child();
    require(argc == 5 ||
            pt_fail(&err, PT_E_INVALID_PARAMS, "usage: compare_traversal DEVICE ROOT PATH RAYS"));
    static const atomic_bool never = false;
    pt_import_policy policy = {.roots = (const char *const *)&argv[2],
                               .root_count = 1,
                               .max_triangles = 1u << 30,
                               .max_objects = PT_MAX_OBJECTS,
                               .max_texture_pixels = 1u << 28,
                               .max_import_bytes = 1ull << 36,
                               .max_import_seconds = 600};
    pt_device *device = pt_device_open(argv[1], &err);
    require(device && pt_catalog_load(&err));
    pt_cache *cache = pt_cache_create(device, 0, &err);
    require(cache);
    pt_document *document = pt_document_load(
        &(pt_document_params){.cache = cache, .policy = &policy, .cancelled = &never}, argv[3],
        NULL, &err);
    require(document);
    pt_scene *scene = pt_scene_create(
        document, &(pt_scene_params){.cache = cache, .max_triangles = policy.max_triangles}, &err);
    require(scene);
    pt_kernel_scene kernel = scene->device->rest->kernel;
    kernel.features &= ~(uint32_t)PT_FEATURE_ALPHA; /* Embree is given no alpha masks. */
    pt_set_thread_count(1);
    compare(scene->graph, device, &kernel, scene->device->rest->bounds,
            (uint32_t)strtoul(argv[4], NULL, 10));
    pt_scene_destroy(scene);
    pt_cache_destroy(cache);
    pt_device_close(device);
    pt_catalog_unload();
    return EXIT_SUCCESS;
}
