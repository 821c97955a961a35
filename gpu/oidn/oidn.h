/* Open Image Denoise, which is loaded at run time where it is installed. The process has one copy
 * of the library, which serves one device. */
#pragma once

#include "gpu/device.h"
#include "gpu/kernel/film/denoise_types.h"

#include <stdatomic.h>

/* Loads the library at `path`. With a NULL path it takes the system's copy, or, if `search` is set,
 * one that search.h finds. Having no library is not an error. Call this once, before other threads
 * use the device. */
void pt_oidn_load(const pt_device *device, const char *path, bool search);

/* `err` may be NULL. */
bool pt_oidn_is_installed(pt_error *err);
/* Whether the library can filter the device's own memory: see PT_OIDN_ON_DEVICE. */
bool pt_oidn_runs_on_device(void);
/* Where the library runs: "cuda" or "cpu". */
const char *pt_oidn_backend(void);
/* Whether the library should serve requests that name no denoiser. A copy that only the search
 * found does not if it would run on the CPU beside a card, since it takes many times as long as the
 * render, and nobody chose it. */
bool pt_oidn_is_default(void);

/* Denoises the colour of guides in host memory, in place. Not for the loop thread: it takes every
 * core for a second or more. It fails early once `cancelled` is set. */
bool pt_oidn_denoise_on_host(pt_guide *guides, uint32_t width, uint32_t height,
                             const atomic_bool *cancelled, pt_error *err);

/* A rectangle of guides in the device's memory. */
typedef struct {
    const pt_guide *guides; /* The top left pixel's. */
    uint32_t width, height;
    uint32_t row_pixels; /* From one row of guides to the next. */
    float exposure;      /* The factor that takes the whole picture's average to middle grey. */
    pt_vec3 *output;     /* width * height colours, in the device's memory. */
} pt_oidn_tile;

/* Denoises a tile on the device, and waits for the result. Any thread may call this, and calls take
 * turns. The filter and its working memory are kept for the next tile. */
bool pt_oidn_denoise_on_device(const pt_oidn_tile *tile, pt_error *err);
/* Frees what pt_oidn_denoise_on_device keeps, and returns whether it kept anything. Any thread. */
bool pt_oidn_release_device_memory(void);

/* The environment variable PHOTOND_OIDN_TILE_SIDE, or 0. It is for tests: pictures are cut into
 * tiles of this side, and the CPU back end runs the library the way that a card does. */
uint32_t pt_oidn_test_tile_side(void);
