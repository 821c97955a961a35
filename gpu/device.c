#include "gpu/device.h"

#include "base/memory.h"
#include "base/text.h"
#include "gpu/backend.h"
#include "gpu/kernel/film.h"
#include "gpu/kernel/sampler.h"

#include <stdio.h>
#include <stdlib.h>

struct pt_device {
    pt_backend *backend;
    pt_sobol_table *sobol;
    pt_schedule schedule;
};

enum { MAX_SCENE_BLOCKS = 16 };

struct pt_device_scene {
    pt_device *device;
    pt_kernel_scene kernel;
    void *blocks[MAX_SCENE_BLOCKS];
    size_t block_count;
    uint64_t bytes;
    size_t texture_count;
    pt_backend_texture textures[];
};

struct pt_film {
    pt_device *device;
    pt_kernel_film sums;
    uint32_t pixel_count;
    uint32_t terms; /* The most that any pixel may have taken since the last carry. */
};

static pt_backend *open_cuda(int ordinal, pt_error *err) {
#ifdef PT_HAVE_CUDA
    return pt_cuda_open(ordinal, err);
#else
    (void)ordinal;
    pt_error_set(err, PT_E_DEVICE, "this photond was built without the CUDA toolkit");
    return NULL;
#endif
}

static pt_backend *open_backend(const char *choice, pt_error *err) {
    if (strcmp(choice, "cpu") == 0)
        return pt_cpu_open(err);
    if (strcmp(choice, "cuda") == 0)
        return open_cuda(0, err);
    if (strcmp(choice, "auto") == 0) {
        pt_error why_not;
        pt_backend *backend = open_cuda(0, &why_not);
        if (!backend && (backend = pt_cpu_open(err)))
            snprintf(backend->info.why_not_cuda, sizeof backend->info.why_not_cuda, "%.255s",
                     why_not.message);
        return backend;
    }
    const char *number = pt_starts_with(choice, "cuda:") ? choice + strlen("cuda:") : "";
    size_t digits = strspn(number, "0123456789");
    if (digits >= 1 && digits <= 4 && !number[digits])
        return open_cuda((int)strtol(number, NULL, 10), err);
    pt_error_set(err, PT_E_INVALID_PARAMS, "\"%s\" is not auto, cpu, cuda or cuda:N", choice);
    return NULL;
}

pt_device *pt_device_open(const char *choice, pt_error *err) {
    pt_device *device = pt_alloc(1, sizeof *device, err);
    if (!device)
        return NULL;
    pt_backend *backend = device->backend = open_backend(choice, err);
    if (backend)
        device->sobol =
            backend->calls->allocate(backend, sizeof *device->sobol, &pt_sobol_directions, err);
    if (device->sobol)
        return device;
    pt_device_close(device);
    return NULL;
}

void pt_device_close(pt_device *device) {
    if (!device)
        return;
    if (device->sobol)
        device->backend->calls->release(device->backend, device->sobol);
    if (device->backend)
        device->backend->calls->close(device->backend);
    free(device);
}

const pt_device_info *pt_device_describe(const pt_device *device) {
    return &device->backend->info;
}

uint64_t pt_device_bytes_used(const pt_device *device) {
    return __atomic_load_n(&device->backend->bytes_used, __ATOMIC_RELAXED);
}

bool pt_device_is_lost(const pt_device *device) {
    return __atomic_load_n(&device->backend->lost, __ATOMIC_RELAXED);
}

void pt_device_set_schedule(pt_device *device, pt_schedule schedule) {
    device->schedule = schedule;
}

static void count_scene_bytes(pt_device_scene *scene, size_t bytes) {
    scene->bytes += bytes;
    pt_backend_count_bytes(scene->device->backend, (int64_t)bytes);
}

/* An empty array stays NULL. A failure is left in err, and later calls then do nothing. */
static const void *upload(pt_device_scene *scene, const void *contents, size_t bytes,
                          pt_error *err) {
    pt_backend *backend = scene->device->backend;
    void *block =
        bytes && !err->kind ? backend->calls->allocate(backend, bytes, contents, err) : NULL;
    if (block) {
        assert(scene->block_count < MAX_SCENE_BLOCKS);
        scene->blocks[scene->block_count++] = block;
        count_scene_bytes(scene, bytes);
    }
    return block;
}

static pt_texture_handle device_handle(const pt_device_scene *scene, pt_texture_handle number) {
    return number ? scene->textures[number - 1].handle : 0;
}

static bool upload_scene(pt_device_scene *scene, pt_scene_data data, pt_error *err) {
    pt_backend *backend = scene->device->backend;
    for (; scene->texture_count < data.texture_count; scene->texture_count++) {
        const pt_texture_data *texture = &data.textures[scene->texture_count];
        if (!backend->calls->create_texture(backend, texture,
                                            &scene->textures[scene->texture_count], err))
            return false;
        count_scene_bytes(scene, pt_texture_bytes(texture));
    }
    pt_material *materials = pt_alloc(data.counts.materials, sizeof *materials, err);
    if (!materials)
        return false;
    for (size_t i = 0; i < data.counts.materials; i++) {
        materials[i] = data.arrays.materials[i];
        for (int map = 0; map < PT_MAP_COUNT; map++)
            materials[i].maps[map].handle = device_handle(scene, materials[i].maps[map].handle);
    }
    data.arrays.materials = materials;

    err->kind = PT_OK;
    scene->kernel = data.arrays;
#define UPLOAD_ARRAY(name, type)                                                                   \
    scene->kernel.name = upload(scene, data.arrays.name, data.counts.name * sizeof(type), err);
    PT_SCENE_ARRAYS(UPLOAD_ARRAY)
#undef UPLOAD_ARRAY
    free(materials);
    pt_environment *sky = &scene->kernel.environment;
    if (sky->picture) {
        sky->picture = device_handle(scene, sky->picture);
        sky->rows = upload(scene, sky->rows, (sky->height + 1) * sizeof(pt_step), err);
        sky->columns = upload(scene, sky->columns,
                              (size_t)sky->height * (sky->width + 1) * sizeof(pt_step), err);
    }
    return !err->kind;
}

pt_device_scene *pt_device_scene_create(pt_device *device, const pt_scene_data *data,
                                        pt_error *err) {
    pt_device_scene *scene =
        pt_alloc(1, sizeof *scene + data->texture_count * sizeof scene->textures[0], err);
    if (!scene)
        return NULL;
    scene->device = device;
    if (upload_scene(scene, *data, err))
        return scene;
    pt_device_scene_destroy(scene);
    return NULL;
}

void pt_device_scene_destroy(pt_device_scene *scene) {
    if (!scene)
        return;
    pt_backend *backend = scene->device->backend;
    for (size_t i = 0; i < scene->block_count; i++)
        backend->calls->release(backend, scene->blocks[i]);
    for (size_t i = 0; i < scene->texture_count; i++)
        backend->calls->destroy_texture(backend, &scene->textures[i]);
    pt_backend_count_bytes(backend, -(int64_t)scene->bytes);
    free(scene);
}

uint64_t pt_device_scene_bytes(const pt_device_scene *scene) {
    return scene->bytes;
}

static size_t film_bytes(uint32_t pixel_count) {
    return (size_t)pixel_count * 3 * 2 * sizeof(uint64_t);
}

pt_film *pt_film_create(pt_device *device, uint32_t pixel_count, pt_error *err) {
    pt_film *film = pt_alloc(1, sizeof *film, err);
    uint64_t *sums =
        film ? device->backend->calls->allocate(device->backend, film_bytes(pixel_count), NULL, err)
             : NULL;
    if (!sums) {
        free(film);
        return NULL;
    }
    *film = (pt_film){device, {sums, sums + (size_t)pixel_count * 3}, pixel_count, 0};
    pt_backend_count_bytes(device->backend, (int64_t)film_bytes(pixel_count));
    return film;
}

void pt_film_destroy(pt_film *film) {
    if (!film)
        return;
    pt_backend *backend = film->device->backend;
    backend->calls->release(backend, film->sums.low);
    pt_backend_count_bytes(backend, -(int64_t)film_bytes(film->pixel_count));
    free(film);
}

void pt_spread_seed(uint64_t seed, uint32_t words[2]) {
    /* Feistel rounds: different seeds give different words, and each word depends on every bit. */
    words[0] = (uint32_t)seed;
    words[1] = (uint32_t)(seed >> 32);
    for (uint32_t round = 1; round <= 3; round++)
        words[round & 1] ^= pt_hash(words[~round & 1] + round * 0x9e3779b9u);
}

bool pt_film_render(pt_film *film, const pt_device_scene *scene, const pt_kernel_settings *settings,
                    pt_slice slice, uint64_t *rays, pt_error *err) {
    assert(slice.pixel_count > 0 && slice.first_pixel + slice.pixel_count <= film->pixel_count);
    assert(settings->max_bounces <= PT_MAX_BOUNCES);
    pt_backend *backend = film->device->backend;
    pt_job job = {scene->kernel, film->sums, film->device->sobol, *settings, slice};
    uint32_t features = scene->kernel.features |
                        (settings->sampler == PT_SAMPLER_SOBOL ? 0 : PT_FEATURE_RARE_SETTINGS);
    /* Each hit can add emission, and each bounce a light sample. */
    uint32_t terms_per_sample = 2 * settings->max_bounces + 1;
    /* Kernels count a launch's samples in 31 bits. */
    uint32_t most_samples = PT_MIN(PT_FILM_TERMS / terms_per_sample, INT32_MAX / slice.pixel_count);
    for (uint32_t done = 0; done < slice.sample_count; done += job.slice.sample_count) {
        job.slice.first_sample = slice.first_sample + done;
        job.slice.sample_count = PT_MIN(slice.sample_count - done, most_samples);
        uint32_t terms = job.slice.sample_count * terms_per_sample;
        if (film->terms + terms > PT_FILM_TERMS) {
            if (!backend->calls->carry(backend, &film->sums, (size_t)film->pixel_count * 3, err))
                return false;
            film->terms = 0;
        }
        film->terms += terms;
        if (!backend->calls->render(backend, &job, features, film->device->schedule, rays, err))
            return false;
    }
    return true;
}

size_t pt_developed_bytes(uint32_t pixel_count, const pt_development *how) {
    return (size_t)pixel_count * 3 * (how->as_bytes ? 1 : sizeof(float));
}

bool pt_film_develop(const pt_film *film, const pt_development *how, void *picture, pt_error *err) {
    pt_backend *backend = film->device->backend;
    return backend->calls->develop(backend, &film->sums, film->pixel_count, how, picture, err);
}

bool pt_device_trace(const pt_device_scene *scene, const pt_ray *rays, pt_hit *hits, uint32_t count,
                     pt_error *err) {
    pt_backend *backend = scene->device->backend;
    return !count || backend->calls->trace(backend, &scene->kernel, rays, hits, count, err);
}
