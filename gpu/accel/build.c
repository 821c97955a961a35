/* The binary SAH build, with spatial splits, through Embree. */
#include "gpu/accel/binary.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "gpu/accel/embree.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const atomic_bool *cancelled; /* First, for pt_embree_stop_if_cancelled. May be NULL. */
    const pt_primitive *primitives;
    struct RTCBuildPrimitive *references;
    atomic_bool out_of_memory;
    uint64_t number; /* Unique, so that a thread can tell a block left from another build. */
    pthread_mutex_t lock;
    pt_arena branches;
    size_t block_size;
} build;

static pt_box reference_box(const struct RTCBuildPrimitive *r) {
    return (pt_box){{r->lower_x, r->lower_y, r->lower_z}, {r->upper_x, r->upper_y, r->upper_z}};
}

static void make_references(void *context, size_t begin, size_t end) {
    const build *b = context;
    for (size_t i = begin; i < end; i++) {
        pt_box box = pt_primitive_box(&b->primitives[i]);
        b->references[i] = (struct RTCBuildPrimitive){
            box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, (unsigned)i};
    }
}

/* Allocates a node from a block that belongs to the calling thread. Embree's own allocator is not
 * used, because it corrupts the heap when memory runs out. Embree goes on building after a NULL. */
static void *allocate(size_t size, build *b) {
    static _Thread_local struct {
        uint64_t build;
        char *start;
        size_t left;
    } block;
    size =
        (size + _Alignof(pt_binary_node) - 1) / _Alignof(pt_binary_node) * _Alignof(pt_binary_node);
    if (block.build != b->number || block.left < size) {
        pt_error unused;
        pthread_mutex_lock(&b->lock);
        block.start =
            b->out_of_memory ? NULL : pt_arena_alloc(&b->branches, b->block_size, 1, &unused);
        b->out_of_memory = !block.start;
        pthread_mutex_unlock(&b->lock);
        block.build = b->number;
        block.left = block.start ? b->block_size : 0;
    }
    return block.left ? block.start + (block.left -= size) : NULL;
}

static void *create_inner_node(RTCThreadLocalAllocator allocator, unsigned child_count,
                               void *context) {
    (void)allocator;
    (void)child_count;
    return allocate(sizeof(pt_binary_node), context);
}

/* Embree calls this when both children are complete, so the plan is made on its threads. */
static void set_children(void *node, void **children, unsigned child_count, void *context) {
    assert(child_count == 2);
    (void)child_count;
    if (!((build *)context)->out_of_memory)
        pt_plan_collapse(node, children[0], children[1]);
}

static void ignore_bounds(void *node, const struct RTCBounds **bounds, unsigned child_count,
                          void *context) {
    (void)node;
    (void)bounds;
    (void)child_count;
    (void)context;
}

static void *create_leaf(RTCThreadLocalAllocator allocator,
                         const struct RTCBuildPrimitive *reference, size_t count, void *context) {
    const build *b = context;
    assert(count == 1);
    (void)count;
    (void)allocator;
    pt_binary_subtree *leaf = allocate(sizeof *leaf, context);
    if (!leaf)
        return NULL;
    *leaf = (pt_binary_subtree){.box = reference_box(reference),
                                .primitives = {reference->primID},
                                .primitive_count = 1,
                                .is_leaf = true,
                                .is_instance =
                                    b->primitives[reference->primID].rows[PT_WORD_KIND].word ==
                                    PT_PRIMITIVE_INSTANCE};
    return leaf;
}

/* The boxes of the parts of a triangle below and above a plane, rounded outwards. */
static void cut_triangle(const pt_primitive *triangle, unsigned axis, float position,
                         pt_box parts[2]) {
    const pt_vec3 corners[3] = {pt_corner_a(triangle), pt_corner_b(triangle),
                                pt_corner_c(triangle)};
    parts[0] = parts[1] = pt_empty_box();
    for (int i = 0; i < 3; i++) {
        pt_vec3 from = corners[i], to = corners[(i + 1) % 3];
        float start = pt_axis(from, axis), end = pt_axis(to, axis);
        if (start <= position)
            parts[0] = pt_box_with(parts[0], from);
        if (start >= position)
            parts[1] = pt_box_with(parts[1], from);
        if (pt_min(start, end) < position && position < pt_max(start, end)) {
            pt_vec3 point = pt_lerp3(from, to, (position - start) / (end - start));
            pt_vec3 error = pt_scale(pt_add(pt_abs(from), pt_abs(to)), 0x1p-21f);
            pt_box cut = {pt_sub(point, error), pt_add(point, error)};
            parts[0] = pt_box_union(parts[0], cut);
            parts[1] = pt_box_union(parts[1], cut);
        }
    }
}

/* The same for a segment: its axis is cut where the widest sphere no longer reaches the plane. */
static void cut_segment(const pt_primitive *segment, unsigned axis, float position,
                        pt_box parts[2]) {
    float radius = pt_largest(pt_corner_c(segment)) + pt_segment_ray_offset(segment);
    const pt_vec3 ends[3] = {pt_corner_a(segment), pt_corner_b(segment), pt_corner_b(segment)};
    pt_primitive line = pt_primitive_make(ends, PT_PRIMITIVE_TRIANGLE, 0, 0);
    for (int side = 0; side < 2; side++) {
        pt_box halves[2];
        cut_triangle(&line, axis, side ? position - radius : position + radius, halves);
        parts[side] = pt_box_grown(halves[side], radius);
    }
}

static void split_reference(const struct RTCBuildPrimitive *reference, unsigned axis,
                            float position, struct RTCBounds *below, struct RTCBounds *above,
                            void *context) {
    const pt_primitive *primitive = &((const build *)context)->primitives[reference->primID];
    pt_box whole = reference_box(reference), parts[2] = {whole, whole};
    if (primitive->rows[PT_WORD_KIND].word == PT_PRIMITIVE_TRIANGLE)
        cut_triangle(primitive, axis, position, parts);
    else if (primitive->rows[PT_WORD_KIND].word == PT_PRIMITIVE_SEGMENT)
        cut_segment(primitive, axis, position, parts);
    pt_set_axis(&parts[0].high, axis, pt_min(position, pt_axis(parts[0].high, axis)));
    pt_set_axis(&parts[1].low, axis, pt_max(position, pt_axis(parts[1].low, axis)));
    for (int side = 0; side < 2; side++) {
        pt_vec3 low = pt_max3(parts[side].low, whole.low),
                high = pt_min3(parts[side].high, whole.high);
        *(side ? above : below) =
            (struct RTCBounds){low.x, low.y, low.z, 0, high.x, high.y, high.z, 0};
    }
}

/* In build_progress.cpp. */
bool pt_embree_stop_if_cancelled(void *cancelled, double fraction);

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer cannot see Embree's own locks, so under it a build gets one thread, and what
 * Embree allocates for itself is not watched. */
const char *__tsan_default_suppressions(void) {
    return "called_from_lib:libembree3.so\ncalled_from_lib:libembree4.so\n";
}
#endif

/* If Embree fails to start, the next build tries again. */
static RTCDevice start_embree(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static RTCDevice embree; /* One for the process: its worker threads outlive any device. */
    char options[32];
#ifdef __SANITIZE_THREAD__
    unsigned threads = 1;
#else
    unsigned threads = pt_thread_count();
#endif
    snprintf(options, sizeof options, "threads=%u", threads);
    pthread_mutex_lock(&lock);
    RTCDevice device = embree = embree ? embree : rtcNewDevice(options);
    pthread_mutex_unlock(&lock);
    return device;
}

static bool is_cancelled(const build *b) {
    return b->cancelled && *b->cancelled;
}

/* `b` is NULL if the build never began. */
static bool embree_failed(RTCDevice embree, const build *b, pt_error *err) {
    enum RTCError code = rtcGetDeviceError(embree);
    if (b && is_cancelled(b))
        return pt_fail(err, PT_E_CANCELLED, "the build was cancelled");
    if ((b && b->out_of_memory) || code == RTC_ERROR_OUT_OF_MEMORY)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory while building the BVH");
    return pt_fail(err, PT_E_INTERNAL, "Embree could not build the BVH (error %d)", (int)code);
}

static const pt_binary_subtree *build_binary(RTCBVH builder, build *b, size_t count,
                                             size_t capacity) {
    struct RTCBuildArguments arguments = rtcDefaultBuildArguments();
    arguments.buildQuality = capacity > count ? RTC_BUILD_QUALITY_HIGH : RTC_BUILD_QUALITY_MEDIUM;
    arguments.maxDepth = 2 * PT_BVH_MAX_DEPTH + 12;
    arguments.maxLeafSize = 1;
    arguments.bvh = builder;
    arguments.primitives = b->references;
    arguments.primitiveCount = count;
    arguments.primitiveArrayCapacity = capacity;
    arguments.createNode = create_inner_node;
    arguments.setNodeChildren = set_children;
    arguments.setNodeBounds = ignore_bounds;
    arguments.createLeaf = create_leaf;
    arguments.splitPrimitive = split_reference;
    arguments.buildProgress = pt_embree_stop_if_cancelled;
    arguments.userPtr = b;
    return rtcBuildBVH(&arguments);
}

bool pt_bvh_build(pt_bvh *bvh, const pt_primitive *primitives, size_t count, bool splits,
                  const atomic_bool *cancelled, pt_error *err) {
    if (count == 0)
        return pt_collapse(bvh, NULL, primitives, err);
    RTCDevice embree = start_embree();
    RTCBVH builder = embree ? rtcNewBVH(embree) : NULL;
    if (!builder)
        return embree_failed(embree, NULL, err);
    size_t capacity = splits && count <= PT_MOST_PRIMITIVES_TO_SPLIT ? count + count / 2 : count;
    pt_arena arena = {0};
    static atomic_uint_least64_t builds;
    build b = {.primitives = primitives,
               .references = pt_arena_alloc(&arena, capacity, sizeof *b.references, err),
               .cancelled = cancelled,
               .number = ++builds,
               .lock = PTHREAD_MUTEX_INITIALIZER,
               .block_size = PT_MIN(capacity / 16 + 32, 1 << 17) * sizeof(pt_binary_node)};
    bool built = false;
    if (b.references) {
        pt_parallel_for(count, 1 << 16, make_references, &b);
        const pt_binary_subtree *top = build_binary(builder, &b, count, capacity);
        pt_arena_free(&arena);
        built = top && !b.out_of_memory && !is_cancelled(&b)
                    ? pt_collapse(bvh, top, primitives, err)
                    : embree_failed(embree, &b, err);
    }
    rtcReleaseBVH(builder);
    pt_arena_free(&b.branches);
    return built;
}

void pt_bvh_free(pt_bvh *bvh) {
    pt_buffer_free(&bvh->nodes);
    pt_buffer_free(&bvh->primitives);
}
