/* The device's BVH builder against the host's, which is Embree. Hits do not depend on the tree, so
 * the two must agree to the bit. Tests of the CUDA back end skip without a card. */
#include "gpu/accel/bvh.h"
#include "gpu/device_state.h"
#include "tests/unit/devices.h"

enum { RAYS = 4000, MOST_SHAPES = 64 };

typedef struct {
    pt_device *device;
    pt_arena host;
    pt_allocations resident;
    pt_accel_memory memory;
    pt_shape shapes[MOST_SHAPES];
    uint32_t shape_count;
    uint64_t seed;
} fixture;

static fixture f;

static void begin(const char *device) {
    f = (fixture){.device = open_device(device), .seed = 1};
    f.resident.device = f.device;
    f.memory = (pt_accel_memory){.host = &f.host, .device = &f.resident};
}

static void end(void) {
    pt_allocations_free(&f.resident);
    pt_arena_free(&f.host);
    assert_int_equal(pt_device_bytes_used(f.device), 0);
    pt_device_close(f.device);
}

static void *allocate(size_t count, size_t size) {
    void *items = pt_arena_alloc(&f.host, count, size, &err);
    assert_non_null(items);
    return items;
}

static void *download(const void *resident, size_t count, size_t size) {
    void *items = allocate(count, size);
    pt_backend *backend = f.device->backend;
    assert_true(backend->calls->copy(backend, items, resident, count * size, &err));
    return items;
}

static pt_vec3 random_vector(float size) {
    float x = test_random(&f.seed), y = test_random(&f.seed), z = test_random(&f.seed);
    return pt_scale(pt_sub(pt_v3(x, y, z), pt_splat(0.5f)), 2 * size);
}

/* Adds a shape of separate triangles, and returns their corners for the caller to fill in. */
static pt_vec3 *add_triangles(uint32_t count) {
    pt_vec3 *corners = allocate(count, 3 * sizeof *corners);
    uint32_t *indices = allocate(count, 3 * sizeof *indices);
    for (uint32_t i = 0; i < 3 * count; i++)
        indices[i] = i;
    f.shapes[f.shape_count++] = (pt_shape){.to_world = {.x.x = 1, .y.y = 1, .z.z = 1},
                                           .positions = (const float *)corners,
                                           .indices = indices,
                                           .vertex_count = 3 * count,
                                           .primitive_count = count};
    return corners;
}

static pt_vec3 *add_soup(uint32_t count, float spread, float size) {
    pt_vec3 *corners = add_triangles(count);
    for (size_t i = 0; i < count; i++) {
        pt_vec3 center = random_vector(spread);
        for (size_t k = 0; k < 3; k++)
            corners[3 * i + k] = pt_add(center, random_vector(size));
    }
    return corners;
}

static void add_terrain(uint32_t side) {
    static const uint32_t across[6] = {0, 1, 1, 0, 1, 0}, along[6] = {0, 0, 1, 0, 1, 1};
    pt_vec3 *corners = add_triangles(2 * side * side);
    for (uint32_t i = 0; i < 6 * side * side; i++) {
        uint32_t column = i / 6 % side + across[i % 6], row = i / 6 / side + along[i % 6];
        float x = (float)column / (float)side * 2 - 1, z = (float)row / (float)side * 2 - 1;
        corners[i] = pt_v3(x, 0.2f * sinf(7 * x + 3 * z) * cosf(5 * z), z);
    }
}

/* Shapes of many sizes, some of them empty, with spheres and unsound triangles among them. */
static void add_mixture(void) {
    add_terrain(130); /* Its corners are more than pt_upload_arrays gathers. */
    for (uint32_t i = 0; i < 20; i++) {
        add_soup(i * i % 23, 1, 0.1f);
        f.shapes[f.shape_count - 1].to_world.x = (pt_point){i % 2 ? -1 : 1, 0.25, 0};
        f.shapes[f.shape_count - 1].mirrored = i % 2;
        f.shapes[f.shape_count++] = (pt_shape){.center = random_vector(1),
                                               .radius = 0.01f * (float)i,
                                               .primitive_count = 1,
                                               .is_sphere = true};
    }
    add_soup(5, 1, 3);
    pt_vec3 *corners = add_soup(3000, 1, 0.03f);
    for (size_t i = 0; i < 3000; i += 7)
        corners[3 * i] = i % 3 == 0 ? corners[3 * i + 1] : pt_splat(i % 3 == 1 ? NAN : 1e20f);
}

static void choose_builder(bool on_device) {
    assert_int_equal(setenv("PHOTOND_DEVICE_BVH", on_device ? "1" : "0", 1), 0);
}

static const pt_blas *build_blas(bool on_device) {
    choose_builder(on_device);
    const pt_blas *blas = pt_blas_build(&f.memory, f.shapes, f.shape_count, false, &err);
    if (!blas)
        fail_msg("%s", err.message);
    return blas;
}

/* Unlike pt_blas_build, this has no other builder to fall back on. */
static bool try_build(pt_device_bvh *bvh, bool is_topology) {
    pt_device_build_params params = {.memory = &f.memory,
                                     .shapes = f.shapes,
                                     .shape_count = f.shape_count,
                                     .is_topology = is_topology,
                                     .needs_ranges = !is_topology};
    return pt_bvh_build_on_device(bvh, &params, &err);
}

/* Each ray is aimed at a triangle, from a distance that suits the triangle's size. */
static const pt_ray *aim_rays(void) {
    pt_ray *rays = allocate(RAYS, sizeof *rays);
    for (size_t i = 0; i < RAYS;) {
        const pt_shape *shape = &f.shapes[(size_t)(test_random(&f.seed) * (float)f.shape_count)];
        size_t index = (size_t)(test_random(&f.seed) * (float)shape->primitive_count);
        pt_vec3 p[3];
        if (shape->is_sphere || !shape->primitive_count ||
            pt_shape_corners(shape, index, p) != PT_SOUND)
            continue;
        pt_vec3 target = pt_scale(pt_add(p[0], pt_add(p[1], p[2])), 1.0f / 3);
        pt_vec3 direction = pt_normalize(random_vector(1));
        float distance = 5 * pt_largest(pt_abs(pt_sub(p[1], p[0])));
        rays[i++] = (pt_ray){.origin = pt_along(target, direction, -distance),
                             .distance = PT_FAR,
                             .direction = direction};
    }
    return rays;
}

/* The hits name their primitives by id, in place of where the tree has them. */
static const pt_hit *trace(pt_kernel_bvh bvh, uint32_t primitive_count, const pt_ray *rays) {
    pt_kernel_submesh rows[MOST_SHAPES] = {0};
    for (uint32_t i = 1; i < f.shape_count; i++)
        rows[i].first_id = rows[i - 1].first_id + f.shapes[i - 1].primitive_count;
    pt_kernel_scene scene = {.world = bvh,
                             .submeshes = pt_upload(&f.resident, rows, sizeof rows, &err),
                             .features = PT_FEATURE_SHAPES};
    pt_hit *hits = allocate(RAYS, sizeof *hits);
    assert_true(pt_device_trace(f.device, &scene, rays, hits, RAYS, &err));
    const pt_primitive *primitives = download(bvh.primitives, primitive_count, sizeof *primitives);
    uint32_t hit_count = 0;
    for (pt_hit *hit = hits; hit < hits + RAYS; hit++) {
        if (hit->primitive == PT_NONE)
            continue;
        const pt_row *words = primitives[hit->primitive].rows;
        hit->primitive = rows[words[PT_WORD_SUBMESH].word].first_id + words[PT_WORD_INDEX].word;
        hit_count++;
    }
    assert_true(hit_count > RAYS / 2);
    return hits;
}

/* Checks the submesh ranges below a node, counts what is there, and returns the depth. */
static uint32_t walk(const pt_device_bvh *copy, uint32_t number, pt_device_bvh *seen) {
    const pt_node *node = &copy->nodes[number];
    pt_submesh_range range = {.first = PT_NONE};
    uint32_t depth = 0;
    seen->node_count++;
    for (uint32_t k = 0; k < pt_count_bits(node->contents & PT_NODE_BITS); k++) {
        assert_in_range(node->first_child + k, number + 1, copy->node_count - 1);
        uint32_t below = walk(copy, node->first_child + k, seen);
        depth = PT_MAX(depth, below);
        range = pt_submesh_range_union(range, copy->ranges[node->first_child + k]);
    }
    for (uint32_t k = 0; k < pt_count_bits(node->contents & PT_LEAF_BITS); k++) {
        uint32_t submesh = copy->primitives[node->first_primitive + k].rows[PT_WORD_SUBMESH].word;
        range = pt_submesh_range_union(range, (pt_submesh_range){submesh, submesh});
        seen->primitive_count++;
    }
    assert_memory_equal(&range, &copy->ranges[number], sizeof range);
    return depth + 1;
}

static int compare_primitives(const void *a, const void *b) {
    return memcmp(a, b, sizeof(pt_primitive));
}

static void check_structure(const pt_device_bvh *bvh) {
    pt_primitive *primitives = download(bvh->primitives, bvh->primitive_count, sizeof *primitives);
    pt_device_bvh copy = {.nodes = download(bvh->nodes, bvh->node_count, sizeof(pt_node)),
                          .ranges = download(bvh->ranges, bvh->node_count, sizeof *bvh->ranges),
                          .primitives = primitives,
                          .node_count = bvh->node_count},
                  seen = {0};
    assert_int_equal(walk(&copy, 0, &seen), bvh->depth);
    assert_in_range(bvh->depth, 1, PT_BVH_MAX_DEPTH);
    assert_int_equal(seen.node_count, bvh->node_count);
    assert_int_equal(seen.primitive_count, bvh->primitive_count);
    pt_primitive_list list;
    pt_flatten_params params = {.shapes = f.shapes, .shape_count = f.shape_count};
    assert_true(pt_flatten(&params, &f.host, &list, &err));
    assert_int_equal(list.count, bvh->primitive_count);
    qsort(primitives, list.count, sizeof *primitives, compare_primitives);
    qsort(list.primitives, list.count, sizeof *primitives, compare_primitives);
    assert_memory_equal(primitives, list.primitives, list.count * sizeof *primitives);
}

static void check_hits(pt_kernel_bvh bvh, uint32_t primitive_count) {
    const pt_blas *reference = build_blas(false);
    const pt_ray *rays = aim_rays();
    const pt_hit *expected = trace(reference->kernel, reference->primitive_count, rays);
    assert_memory_equal(trace(bvh, primitive_count, rays), expected, RAYS * sizeof *expected);
}

/* Checks the device's tree of the shapes, and then forgets them. */
static void check_build(void) {
    pt_device_bvh bvh;
    if (!try_build(&bvh, false))
        fail_msg("%s", err.message);
    check_structure(&bvh);
    check_hits((pt_kernel_bvh){.nodes = bvh.nodes, .primitives = bvh.primitives},
               bvh.primitive_count);
    f.shape_count = 0;
}

TEST(a_mixed_scene_has_the_hosts_totals_and_hits) {
    begin(*state);
    add_mixture();
    const pt_blas *ours = build_blas(true), *again = build_blas(true), *hosts = build_blas(false);
    assert_true(hosts->totals.degenerate > 100 && hosts->totals.not_finite > 100);
    assert_int_equal(ours->primitive_count, hosts->totals.sound);
    assert_memory_equal(&ours->totals, &hosts->totals, sizeof ours->totals);
    assert_memory_equal(ours->shape_totals, hosts->shape_totals,
                        f.shape_count * sizeof *ours->shape_totals);
    assert_int_equal(ours->node_count, again->node_count);
    assert_memory_equal(download(ours->kernel.nodes, ours->node_count, sizeof(pt_node)),
                        download(again->kernel.nodes, ours->node_count, sizeof(pt_node)),
                        ours->node_count * sizeof(pt_node));
    check_build();
    end();
}

TEST(sizes_around_those_of_chunks_and_subtrees_are_built) {
    static const uint32_t counts[] = {33, 47, 48, 64, 65, 66, 257, 2047, 2048, 2049};
    begin(*state);
    for (size_t i = 0; i < PT_COUNT(counts); i++) {
        add_soup(counts[i], 1, 0.05f);
        check_build();
    }
    end();
}

TEST(degenerate_layouts_stay_within_the_depth_limit) {
    begin(*state);
    pt_vec3 *corners = add_soup(1000, 1, 1); /* One triangle, again and again. */
    for (size_t i = 3; i < 3000; i++)
        corners[i] = corners[i % 3];
    check_build();

    add_terrain(40); /* With outliers at the limit of the coordinates. */
    add_soup(3, 9e11f, 1e10f);
    check_build();

    corners = add_soup(6000, 1, 0.05f); /* Each cluster is half the size of the last. */
    for (size_t i = 0; i < 18000; i++)
        corners[i] = pt_scale(pt_add(corners[i], pt_splat(3)), ldexpf(1, 30 - (int)(i / 300)));
    check_build();

    corners = add_triangles(500); /* Nested, with one centroid. */
    for (size_t i = 0; i < 1500; i++) {
        size_t triangle = i / 3;
        corners[i] = pt_scale(pt_v3(i % 3 ? 1 : -1, i % 3 == 1 ? 1 : -1, i % 3 == 2 ? 1 : -1),
                              powf(1.05f, (float)triangle));
    }
    check_build();

    add_soup(10, 1, 1); /* A topology keeps triangles without area, here all at one point. */
    add_triangles(50000);
    pt_device_bvh bvh;
    assert_true(try_build(&bvh, true));
    assert_int_equal(bvh.primitive_count, 50010);
    assert_in_range(bvh.depth, 1, 10);
    end();
}

static const pt_topology *build_topology(bool on_device) {
    choose_builder(on_device);
    const pt_topology *topology = pt_topology_build(&f.memory, f.shapes, f.shape_count, true, &err);
    assert_non_null(topology);
    return topology;
}

TEST(a_topology_is_refitted_on_the_device_and_on_the_host) {
    begin(*state);
    add_mixture();
    const pt_topology *topology = build_topology(true);
    pt_shape resident[MOST_SHAPES];
    for (uint32_t i = 0; i < f.shape_count; i++) {
        pt_shape *shape = &f.shapes[i];
        shape->to_world.z.x = 0.5;
        resident[i] = *shape;
        if (shape->is_sphere)
            continue;
        resident[i].positions =
            pt_upload(&f.resident, shape->positions, shape->vertex_count * sizeof(pt_vec3), &err);
        resident[i].indices =
            pt_upload(&f.resident, shape->indices, shape->vertex_count * sizeof(uint32_t), &err);
    }
    pt_subtree_params subtree = {.topology = topology, .shapes = resident, .previous = PT_NONE};
    pt_dynamic_blas *dynamic = pt_dynamic_blas_create(
        f.device, &(pt_dynamic_params){.subtrees = &subtree, .subtree_count = 1}, &err);
    assert_non_null(dynamic);
    assert_near(pt_dynamic_blas_subtree(dynamic, 0)->looseness, 1, 0.25);
    check_hits(pt_dynamic_blas_kernel(dynamic), topology->primitive_count);
    pt_dynamic_blas_destroy(dynamic);
    pt_deformed_blas deformed = {0};
    assert_true(pt_deformed_blas_fit(&deformed, &f.memory, topology, f.shapes, 1, &err));
    check_hits(deformed.kernel, topology->primitive_count);
    end();
}

/* The SAH cost, for boxes as they are stored. */
static double cost_of(const pt_topology *topology) {
    double cost = 0;
    for (const pt_node *n = topology->nodes; n < topology->nodes + topology->node_count; n++) {
        pt_vec3 scales = pt_v3(n->scale_x, pt_bits_float(n->scale_yz & 0xffff0000u),
                               pt_bits_float(n->scale_yz << 16));
        for (int slot = 0; slot < PT_BVH_WIDTH; slot++) {
            pt_box box = {0};
            for (unsigned axis = 0; axis < 3; axis++) {
                int low = (int)(n->planes[axis].low[slot / 4] >> 8 * (slot % 4) & 0xff),
                    high = (int)(n->planes[axis].high[slot / 4] >> 8 * (slot % 4) & 0xff);
                pt_set_axis(&box.high, axis, (float)(high - low) * pt_axis(scales, axis));
            }
            uint32_t contents = pt_slot_contents(n, slot);
            cost += pt_box_half_area(box) * (contents & 8u ? 1 : 0.5 * pt_count_bits(contents));
        }
    }
    return cost;
}

TEST(the_tree_costs_no_more_than_embrees_without_spatial_splits) {
    begin(*state);
    add_terrain(100);
    assert_true(cost_of(build_topology(true)) <= 1.02 * cost_of(build_topology(false)));
    add_soup(20000, 1, 0.02f);
    assert_true(cost_of(build_topology(true)) <= 1.02 * cost_of(build_topology(false)));
    end();
}

TEST(the_host_builds_what_the_device_cannot) {
    begin(*state);
    add_soup(5000, 1, 0.05f);
    pt_device_bvh bvh;
    /* Each of the build's allocations is the first to fail under one of these budgets, or nearly.
     */
    uint64_t budget = 0;
    do {
        assert_int_equal(pt_device_bytes_used(f.device), 0);
        pt_device_set_budget(f.device, budget += 20000);
    } while (!try_build(&bvh, false) && err.kind == PT_E_OUT_OF_MEMORY);
    assert_true(f.resident.bytes > 0);
    pt_allocations_free(&f.resident);
    pt_device_set_budget(f.device, budget - 20000);
    assert_int_equal(build_blas(true)->totals.sound, 5000);
    assert_int_equal(pt_device_bytes_used(f.device), f.resident.bytes);
    pt_device_set_budget(f.device, 0);

    f.shape_count = 0;
    add_triangles(100);
    assert_int_equal(build_blas(true)->totals.degenerate, 100);
    add_soup(1, 1, 1);
    assert_int_equal(build_blas(true)->totals.sound, 1);
    end();
}

TEST(a_cancelled_build_leaves_nothing) {
    static const atomic_bool cancelled = true;
    begin(*state);
    add_soup(1000, 1, 0.05f);
    f.memory.cancelled = &cancelled;
    choose_builder(true);
    assert_null(pt_blas_build(&f.memory, f.shapes, f.shape_count, false, &err));
    assert_int_equal(err.kind, PT_E_CANCELLED);
    assert_int_equal(pt_device_bytes_used(f.device), 0);
    end();
}

#define ON_BOTH(test) ON("cpu", test), ON("cuda", test)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_mixed_scene_has_the_hosts_totals_and_hits),
        ON_BOTH(sizes_around_those_of_chunks_and_subtrees_are_built),
        ON_BOTH(degenerate_layouts_stay_within_the_depth_limit),
        ON_BOTH(a_topology_is_refitted_on_the_device_and_on_the_host),
        ON_BOTH(the_tree_costs_no_more_than_embrees_without_spatial_splits),
        ON_BOTH(the_host_builds_what_the_device_cannot),
        ON_BOTH(a_cancelled_build_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
