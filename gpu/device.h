/* The renderer as the daemon sees it: one interface over the CUDA and CPU back ends.
 *
 * Scenes may be created and destroyed on any thread. Everything that takes a film, and
 * pt_device_trace, must be called from one thread at a time. Calls return when the work is done. */
#pragma once

#include "base/error.h"
#include "gpu/kernel/texture.h"

typedef struct pt_device pt_device;
typedef struct pt_device_scene pt_device_scene;
typedef struct pt_film pt_film;

typedef struct {
    const char *backend; /* "cuda" or "cpu" */
    char name[128];
    char why_not_cuda[256]; /* If "auto" chose the CPU. */
    uint64_t memory_bytes;
} pt_device_info;

/* `choice` is "auto", "cpu", "cuda" or "cuda:N". */
pt_device *pt_device_open(const char *choice, pt_error *err);
void pt_device_close(pt_device *device);
const pt_device_info *pt_device_describe(const pt_device *device);
/* What scenes, films and work queues hold now. Any thread. */
uint64_t pt_device_bytes_used(const pt_device *device);
/* Whether the device has had an error that only a new process can clear. Any thread. */
bool pt_device_is_lost(const pt_device *device);

typedef struct {
    const void *texels;
    uint32_t width, height;
    uint32_t format; /* PT_TEXELS_* */
    pt_texture_sampling sampling;
} pt_texture_data;

/* A scene in host memory. A texture handle in it is an index into `textures`, plus one. */
typedef struct {
    pt_kernel_scene arrays;
#define PT_ARRAY_COUNT(name, type) size_t name;
    struct {
        PT_SCENE_ARRAYS(PT_ARRAY_COUNT)
    } counts;
#undef PT_ARRAY_COUNT
    const pt_texture_data *textures;
    size_t texture_count;
} pt_scene_data;

/* Copies the data. */
pt_device_scene *pt_device_scene_create(pt_device *device, const pt_scene_data *data,
                                        pt_error *err);
void pt_device_scene_destroy(pt_device_scene *scene);
uint64_t pt_device_scene_bytes(const pt_device_scene *scene);

pt_film *pt_film_create(pt_device *device, uint32_t pixel_count, pt_error *err);
void pt_film_destroy(pt_film *film);

/* How the CUDA back end orders the stages. Each gives the same bits. */
typedef enum { PT_SCHEDULE_AUTO, PT_SCHEDULE_MEGAKERNEL, PT_SCHEDULE_WAVEFRONT } pt_schedule;
void pt_device_set_schedule(pt_device *device, pt_schedule schedule);

/* The two words that pt_kernel_settings.seed holds for a user's seed. */
void pt_spread_seed(uint64_t seed, uint32_t words[2]);

/* Adds a slice's samples to the film, and the number of rays that took to *rays. */
bool pt_film_render(pt_film *film, const pt_device_scene *scene, const pt_kernel_settings *settings,
                    pt_slice slice, uint64_t *rays, pt_error *err);

size_t pt_developed_bytes(uint32_t pixel_count, const pt_development *how);
/* Writes three bytes or floats for each pixel to `picture`, in host memory. */
bool pt_film_develop(const pt_film *film, const pt_development *how, void *picture, pt_error *err);

/* The nearest hit of each ray. Both arrays are in host memory. */
bool pt_device_trace(const pt_device_scene *scene, const pt_ray *rays, pt_hit *hits, uint32_t count,
                     pt_error *err);
