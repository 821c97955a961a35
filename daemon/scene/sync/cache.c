#include "daemon/scene/sync/cache.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

/* Each imported file is a memory mapping, and Linux allows a process 65,530 of those by default. */
enum { MAX_IDLE_ENTRIES = 16384 };

struct pt_cache {
    pt_device *device;
    pthread_mutex_t lock;
    void *index;  /* A tsearch tree of the listed resources, by key. */
    pt_list idle; /* The resources that are not in use, the least recently used first. */
    pt_cache_statistics statistics;
    atomic_uint_least64_t resources;
};

static int compare_keys(const void *a, const void *b) {
    return memcmp(&((const pt_resource *)a)->key, &((const pt_resource *)b)->key,
                  sizeof(pt_digest));
}

static uint64_t own_host_bytes(const pt_resource *resource) {
    return resource->host.bytes + resource->other_host_bytes;
}

static uint64_t own_device_bytes(const pt_resource *resource) {
    return resource->device.bytes + resource->other_device_bytes;
}

static void free_resource(pt_resource *resource) {
    if (resource->finalize)
        resource->finalize(resource);
    pt_allocations_free(&resource->device);
    pt_arena_free(&resource->host);
    for (uint32_t i = 0; i < resource->used_capacity; i++)
        pt_release(resource->used[i]);
    free((void *)resource->used);
    resource->cache->resources--;
    free(resource);
}

/* This and the next two need the lock. */
static void set_idle(pt_resource *resource, bool idle) {
    pt_cache_statistics *statistics = &resource->cache->statistics;
    uint64_t sign = idle ? 1 : UINT64_MAX;
    statistics->host_bytes += sign * own_host_bytes(resource);
    statistics->device_bytes += sign * own_device_bytes(resource);
    statistics->entries += sign;
    resource->is_idle = idle;
    if (idle)
        pt_list_append(&resource->cache->idle, &resource->link);
    else
        pt_list_remove(&resource->link);
}

static void unlist(pt_resource *resource) {
    if (resource->is_listed)
        tdelete(resource, &resource->cache->index, compare_keys);
    resource->is_listed = false;
}

/* Moves an idle resource to `doomed`, to be freed once the lock has been released. */
static void evict(pt_resource *resource, pt_list *doomed) {
    set_idle(resource, false);
    unlist(resource);
    pt_list_append(doomed, &resource->link);
}

static bool unlock_and_free(pt_cache *cache, pt_list *doomed) {
    pthread_mutex_unlock(&cache->lock);
    bool any = !pt_list_empty(doomed);
    while (!pt_list_empty(doomed))
        free_resource(PT_OWNER(pt_list_shift(doomed), pt_resource, link));
    return any;
}

static void on_last_release(pt_counted *counted) {
    pt_resource *resource = (pt_resource *)counted;
    pt_cache *cache = resource->cache;
    const pt_cache_statistics *now = &cache->statistics;
    pt_list doomed;
    pt_list_init(&doomed);
    pthread_mutex_lock(&cache->lock);
    set_idle(resource, true);
    if (!resource->is_listed || !resource->is_kept ||
        own_host_bytes(resource) + own_device_bytes(resource) > now->budget_bytes)
        evict(resource, &doomed);
    while (now->host_bytes + now->device_bytes > now->budget_bytes ||
           now->entries > MAX_IDLE_ENTRIES)
        evict(PT_OWNER(cache->idle.next, pt_resource, link), &doomed);
    unlock_and_free(cache, &doomed);
}

/* The device's reclaimer: frees idle resources that hold at least `bytes` of its memory in all. */
static bool give_way(void *context, uint64_t bytes) {
    pt_cache *cache = context;
    pt_list doomed;
    pt_list_init(&doomed);
    uint64_t freed = 0;
    pthread_mutex_lock(&cache->lock);
    PT_LIST_EACH (link, &cache->idle) {
        pt_resource *resource = PT_OWNER(link, pt_resource, link);
        if (freed >= bytes)
            break;
        freed += own_device_bytes(resource);
        if (own_device_bytes(resource))
            evict(resource, &doomed);
    }
    return unlock_and_free(cache, &doomed);
}

bool pt_cache_clear(pt_cache *cache) {
    pt_list doomed;
    pt_list_init(&doomed);
    pthread_mutex_lock(&cache->lock);
    PT_LIST_EACH (link, &cache->idle)
        evict(PT_OWNER(link, pt_resource, link), &doomed);
    return unlock_and_free(cache, &doomed);
}

pt_cache *pt_cache_create(pt_device *device, uint64_t budget_bytes, pt_error *err) {
    pt_cache *cache = pt_alloc(1, sizeof *cache, err);
    if (!cache)
        return NULL;
    *cache = (pt_cache){.device = device,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .statistics.budget_bytes = budget_bytes};
    pt_list_init(&cache->idle);
    pt_device_set_reclaimer(device, give_way, cache);
    return cache;
}

void pt_cache_destroy(pt_cache *cache) {
    if (!cache)
        return;
    pt_cache_clear(cache);
    assert(!cache->resources);
    pt_device_set_reclaimer(cache->device, NULL, NULL);
    free(cache);
}

void pt_cache_set_budget(pt_cache *cache, uint64_t bytes) {
    pthread_mutex_lock(&cache->lock);
    cache->statistics.budget_bytes = bytes;
    pthread_mutex_unlock(&cache->lock);
}

pt_device *pt_cache_device(const pt_cache *cache) {
    return cache->device;
}

void pt_cache_count_work(pt_cache *cache, pt_work_kind kind, uint64_t amount) {
    pthread_mutex_lock(&cache->lock);
    cache->statistics.work[kind] += amount;
    pthread_mutex_unlock(&cache->lock);
}

pt_cache_statistics pt_cache_measure(pt_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    pt_cache_statistics statistics = cache->statistics;
    statistics.resources = cache->resources;
    statistics.device_bytes_in_use = pt_device_bytes_used(cache->device) - statistics.device_bytes;
    pthread_mutex_unlock(&cache->lock);
    return statistics;
}

/* Fails for a resource whose last release has begun and is waiting for the lock. */
static bool revive(pt_resource *resource) {
    if (resource->is_idle) {
        set_idle(resource, false);
        pt_retain(resource);
        return true;
    }
    size_t count = atomic_load(&resource->counted.refcount);
    while (count && !atomic_compare_exchange_weak(&resource->counted.refcount, &count, count + 1)) {
    }
    return count != 0;
}

void *pt_cache_find(pt_cache *cache, const pt_digest *key) {
    pthread_mutex_lock(&cache->lock);
    pt_resource **found = tfind(&(pt_resource){.key = *key}, &cache->index, compare_keys);
    pt_resource *resource = found && revive(*found) ? *found : NULL;
    pthread_mutex_unlock(&cache->lock);
    return resource;
}

void pt_cache_add(const pt_digest *key, void *made, bool keep) {
    pt_resource *resource = made;
    pt_cache *cache = resource->cache;
    assert(!keep || !resource->used_count);
    pt_list doomed;
    pt_list_init(&doomed);
    resource->key = *key;
    resource->is_kept = keep;
    pthread_mutex_lock(&cache->lock);
    pt_resource **other = tfind(resource, &cache->index, compare_keys);
    if (other && (*other)->is_idle)
        evict(*other, &doomed);
    else if (other)
        unlist(*other);
    /* Without memory for the index, the resource is simply not shared. */
    resource->is_listed = tsearch(resource, &cache->index, compare_keys) != NULL;
    unlock_and_free(cache, &doomed);
}

void *pt_resource_create(pt_cache *cache, size_t size, const atomic_bool *cancelled,
                         pt_error *err) {
    if (cancelled && *cancelled) {
        pt_error_set(err, PT_E_CANCELLED, "the load was cancelled");
        return NULL;
    }
    pt_resource *resource = pt_alloc(1, size, err);
    if (!resource)
        return NULL;
    pt_counted_init(&resource->counted, on_last_release);
    cache->resources++;
    resource->cache = cache;
    resource->other_host_bytes = size;
    resource->cancelled = cancelled;
    resource->device.device = cache->device;
    return resource;
}

/* Where a resource is, or would go, in a hash set with linear probing. */
static pt_resource **slot_for(pt_resource **set, uint32_t capacity, const void *resource) {
    uint32_t at = (uint32_t)((uintptr_t)resource * 0x9e3779b97f4a7c15u >> 32) & (capacity - 1);
    while (set[at] && set[at] != resource)
        at = (at + 1) & (capacity - 1);
    return &set[at];
}

bool pt_resource_use(pt_resource *user, const void *resource, pt_error *err) {
    if (!resource)
        return true;
    if (2 * user->used_count >= user->used_capacity) {
        uint32_t capacity = PT_MAX(4 * user->used_capacity, 16);
        pt_resource **set = pt_alloc(capacity, sizeof(void *), err);
        if (!set)
            return false;
        for (uint32_t i = 0; i < user->used_capacity; i++)
            if (user->used[i])
                *slot_for(set, capacity, user->used[i]) = user->used[i];
        free((void *)user->used);
        user->used = set;
        user->used_capacity = capacity;
    }
    pt_resource **slot = slot_for(user->used, user->used_capacity, resource);
    if (!*slot) {
        *slot = pt_retain(resource);
        user->used_count++;
    }
    return true;
}

uint64_t pt_resource_device_bytes(const pt_resource *resource) {
    uint64_t bytes = own_device_bytes(resource);
    for (uint32_t i = 0; i < resource->used_capacity; i++)
        bytes += resource->used[i] ? pt_resource_device_bytes(resource->used[i]) : 0;
    return bytes;
}

/* Two threads may make the same resource at once; each then uses its own. */
const void *pt_resource_obtain(pt_resource *user, pt_digester *digester, pt_resource_maker maker,
                               pt_error *err) {
    pt_digest key = pt_digester_finish(digester);
    pt_resource *resource = pt_cache_find(user->cache, &key);
    bool good = resource != NULL;
    if (!resource) {
        resource = pt_resource_create(user->cache, maker.size, user->cancelled, err);
        good = resource && maker.make(resource, maker.params, err) && !resource->device.failed;
        if (good)
            pt_cache_add(&key, resource, !maker.transient);
    }
    good = good && pt_resource_use(user, resource, err);
    pt_release(resource);
    return good ? resource : NULL;
}
