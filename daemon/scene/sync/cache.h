/* The resources that scenes are made of, and the cache through which they share them.
 *
 * A resource is immutable and counted, and owns host and device memory: an imported file, a
 * texture, a BVH. A resource in the cache has a key, the digest of all that it is made from, so a
 * scene gets the same bits whether it finds the resource or makes it. When no scene uses it any
 * more it stays under a budget, and the least recently used go first. Any thread may call these
 * functions. */
#pragma once

#include "base/list.h"
#include "daemon/scene/counted.h"
#include "daemon/scene/digest.h"
#include "gpu/device.h"

typedef struct pt_cache pt_cache;

/* Registers itself with the device, to give way before an allocation is refused. */
pt_cache *pt_cache_create(pt_device *device, uint64_t budget_bytes, pt_error *err);
/* No resource may be in use. NULL is fine. */
void pt_cache_destroy(pt_cache *cache);
/* Takes effect when the next resource falls out of use, so this never waits for one to be freed. */
void pt_cache_set_budget(pt_cache *cache, uint64_t bytes);
pt_device *pt_cache_device(const pt_cache *cache);
/* Frees every resource that is not in use. Returns whether there was any. */
bool pt_cache_clear(pt_cache *cache);

/* The costly work that scenes have needed: constant, name in `status`, and description. */
#define PT_WORK_KINDS(X)                                                                           \
    X(FILE_READS, file_reads, "Files that the importer was asked to read.")                        \
    X(TEXTURE_UPLOADS, texture_uploads, "Images copied to the device.")                            \
    X(ENVIRONMENT_BUILDS, environment_builds, "Sampling tables made for environments.")            \
    X(BVH_BUILDS, bvh_builds, "BVHs built over the triangles of a scene or a mesh.")               \
    X(BVH_REFITS, bvh_refits, "Objects whose BVH was refitted.")

#define PT_WORK_CONSTANT(constant, name, help) PT_WORK_##constant,
typedef enum { PT_WORK_KINDS(PT_WORK_CONSTANT) PT_WORK_KIND_COUNT } pt_work_kind;
#undef PT_WORK_CONSTANT

void pt_cache_count_work(pt_cache *cache, pt_work_kind kind, uint64_t amount);

typedef struct {
    uint64_t host_bytes, device_bytes, entries; /* Of the resources that are not in use. */
    uint64_t budget_bytes;
    uint64_t resources;           /* All that exist, in use or not. */
    uint64_t device_bytes_in_use; /* All that the device holds but those. */
    uint64_t work[PT_WORK_KIND_COUNT];
} pt_cache_statistics;

pt_cache_statistics pt_cache_measure(pt_cache *cache);

/* The first member of each kind of resource. It belongs to one thread while it is being made. */
typedef struct pt_resource {
    pt_counted counted;
    pt_cache *cache;
    const atomic_bool *cancelled; /* Only valid while the resource is being made. */
    pt_arena host;
    pt_allocations device;
    /* For memory that is in neither of those: how much there is, and what frees it. */
    uint64_t other_host_bytes, other_device_bytes;
    void (*finalize)(struct pt_resource *resource);

    /* The rest is the cache's own. */
    struct pt_resource **used; /* The resources that this one retains, as a hash set. */
    uint32_t used_count, used_capacity;
    pt_digest key;
    bool is_listed, is_kept, is_idle;
    pt_list link;
} pt_resource;

/* A zeroed resource of `size` bytes, which is not in the cache. pt_release frees it. */
void *pt_resource_create(pt_cache *cache, size_t size, const atomic_bool *cancelled, pt_error *err);
/* Makes `user` retain another resource for as long as it lives. Twice is harmless, as is NULL. */
bool pt_resource_use(pt_resource *user, const void *resource, pt_error *err);
/* With all that it uses. */
uint64_t pt_resource_device_bytes(const pt_resource *resource);

#define PT_UPLOAD(resource, array, count)                                                          \
    pt_upload(&(resource)->device, array, (size_t)(count) * sizeof *(array), err)

/* The resource with this key, retained; or NULL. */
void *pt_cache_find(pt_cache *cache, const pt_digest *key);
/* Lists a finished resource under a key, in place of any other. With `keep` it outlives its last
 * user; it must then use no other resource, whose memory the budget would miss. */
void pt_cache_add(const pt_digest *key, void *made, bool keep);

typedef struct {
    size_t size;
    /* Fills in a zeroed resource. */
    bool (*make)(void *resource, const void *params, pt_error *err);
    const void *params;
    bool transient; /* It is shared while in use, and not kept, as it is unlikely to come back. */
} pt_resource_maker;

/* Finds the resource whose key `digester` has been fed, or makes it, and lets `user` retain it. */
const void *pt_resource_obtain(pt_resource *user, pt_digester *digester, pt_resource_maker maker,
                               pt_error *err);
