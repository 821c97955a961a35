/* The renderer as the daemon sees it: one interface over the CUDA and CPU back ends.
 *
 * Allocation lists and films may be made and freed on any thread. Work on a film runs on the film's
 * stream, and the queries run on stream 0. Each stream is for one thread at a time. The work of
 * different streams overlaps, so that small pictures can fill the device together. Every call
 * returns when its work is done. */
#pragma once

#include "base/buffer.h"
#include "gpu/kernel/utility/params.h"

#define PT_MAX_STREAMS 6

typedef struct pt_device pt_device;
typedef struct pt_film pt_film;

typedef struct {
    const char *backend; /* "cuda" or "cpu" */
    int ordinal;         /* The N of "cuda:N". */
    char name[128];
    char uuid[33];  /* Of a card, in hex; empty for the CPU. */
    char kind[128]; /* Devices of one kind give the same bits. */
    /* If "auto" chose the CPU on a machine with an NVIDIA card or driver: a sentence for the user
     * with the cause and the cure. Otherwise empty. */
    char fallback_warning[768];
    uint64_t memory_bytes;
    uint32_t streams;
    uint32_t brief_samples; /* How many samples the device takes in a few milliseconds. */
} pt_device_info;

/* `choice` is "auto", "cpu", "cuda" or "cuda:N". The check opens nothing. */
bool pt_device_check_choice(const char *choice, pt_error *err);
pt_device *pt_device_open(const char *choice, pt_error *err);
/* Opens a device that stores nothing and cannot render. It only counts the bytes that are uploaded.
 */
pt_device *pt_device_open_counting(pt_error *err);
void pt_device_close(pt_device *device);
const pt_device_info *pt_device_describe(const pt_device *device);
/* The bytes that scenes, films and work queues hold now. Any thread. */
uint64_t pt_device_bytes_used(const pt_device *device);
/* Limits the bytes that scenes and films may hold; 0 means all of the device's memory. Call this
 * before any scene or film is made. */
void pt_device_set_budget(pt_device *device, uint64_t bytes);
/* The smaller of what is left of the budget and of the device's memory. Any thread. */
uint64_t pt_device_bytes_free(pt_device *device);
/* Before the device refuses an allocation, it calls the reclaimer, on the allocating thread, to
 * free about `bytes` that nothing needs. The reclaimer returns whether it freed any. Set it before
 * other threads use the device. */
typedef bool (*pt_reclaimer)(void *context, uint64_t bytes);
void pt_device_set_reclaimer(pt_device *device, pt_reclaimer reclaim, void *context);
/* Whether the device has had an error that only a new process can clear. Any thread. */
bool pt_device_is_lost(const pt_device *device);
const pt_shading_tables *pt_device_tables(const pt_device *device);

/* How the CUDA back end orders the stages of its paths. Every schedule gives the same bits. */
typedef enum { PT_SCHEDULE_AUTO, PT_SCHEDULE_MEGAKERNEL, PT_SCHEDULE_WAVEFRONT } pt_schedule;
void pt_device_set_schedule(pt_device *device, pt_schedule schedule);

/* Any thread. While `interrupted` is set, rendering on that stream ends early, and its film is only
 * fit to destroy. */
void pt_device_interrupt(pt_device *device, uint32_t stream_index, bool interrupted);
bool pt_device_is_interrupted(const pt_device *device, uint32_t stream_index);

/* ---- Resident data ---- */

typedef struct {
    const void *texels; /* x runs fastest, then y, then depth. */
    pt_texture_kind kind;
    uint32_t width, height;
    uint32_t depth;  /* Slices or layers, times 6 for cubes. Unused sizes are 1. */
    uint32_t format; /* PT_TEXELS_* */
    pt_texture_sampling sampling;
} pt_texture_data;

/* An allocation list: arrays and textures on the device that are freed together. To start a list,
 * set `device` and zero the rest. */
typedef struct {
    pt_device *device;
    pt_buffer blocks, textures;
    uint64_t bytes;
    /* After a failure, later uploads do nothing, so a caller may check once at the end. */
    bool failed;
    /* For a render's small working memory, which like its queues must not fail on the budget. Such
     * a list takes no textures. */
    bool is_outside_budget;
} pt_allocations;

/* Copies an array to the device and returns its address there; NULL for no bytes, or on failure.
 * With NULL `contents`, the array is zeroed. */
const void *pt_upload(pt_allocations *allocations, const void *contents, size_t bytes,
                      pt_error *err);
typedef struct {
    const void *data;
    size_t bytes;
    const void *resident; /* Its address on the device once it is uploaded; NULL for no bytes. */
} pt_host_array;

/* Copies arrays to one block on the device, in order, each at the next multiple of 16 bytes. */
bool pt_upload_arrays(pt_allocations *allocations, pt_host_array *arrays, size_t count,
                      pt_error *err);
/* Copies a texture to the device and returns its handle, or 0 on failure. */
pt_texture_handle pt_upload_texture(pt_allocations *allocations, const pt_texture_data *data,
                                    pt_error *err);
/* Hands the arrays of one list over to another. A failure leaves them where they were. */
bool pt_allocations_move(pt_allocations *to, pt_allocations *from, pt_error *err);
void pt_allocations_free(pt_allocations *allocations);

/* Either side may be the host's memory or the device's. Any thread. */
bool pt_device_copy(pt_device *device, void *to, const void *from, size_t bytes, pt_error *err);

/* What cuIpcGetMemHandle gives the process that has allocated some of a card's memory. */
typedef struct {
    unsigned char bytes[64];
} pt_ipc_handle;

/* Gives that memory's address here, unless it has less than `bytes`. Any thread. */
void *pt_device_open_ipc(pt_device *device, const pt_ipc_handle *handle, size_t bytes,
                         pt_error *err);
void pt_device_close_ipc(pt_device *device, void *memory);

/* Queries for tests and benchmarks: the nearest hit of each ray, and the filtered texel of each
 * lookup. All the arrays are in host memory. */
bool pt_device_trace(pt_device *device, const pt_kernel_scene *scene, const pt_ray *rays,
                     pt_hit *hits, uint32_t count, pt_error *err);
bool pt_device_lookup_texels(pt_device *device, const pt_texture_query *queries, pt_vec4 *texels,
                             uint32_t count, pt_error *err);

/* Makes a tiny picture of the settings' size in host memory: three floats of colour for each pixel
 * from this many samples, or with no samples one float of depth. Any thread may call this. The work
 * is on no film's stream and ignores pt_device_interrupt, so it is slow for a large picture. The
 * colour of a scene with a shadow catcher cannot be probed. */
bool pt_device_probe(pt_device *device, const pt_kernel_scene *scene,
                     const pt_kernel_settings *settings, uint32_t samples, float *picture,
                     pt_error *err);

/* ---- Films ---- */

typedef struct {
    uint32_t width, height; /* Of the whole picture. */
    pt_rectangle area;      /* The part of the picture that the film has sums for. */
    uint32_t layers; /* A bit for each PT_LAYER_*. A shadow catcher's three layers go together. */
    uint32_t group_count;  /* Of the light groups that have layers: see pt_kernel_settings. */
    bool adaptive;         /* Converged pixels may retire. This needs PT_LAYER_SQUARES. */
    uint32_t stream_index; /* A film with PT_LAYER_SQUARES must be on stream 0. */
    /* For a batch (see pt_kernel_batch), each picture's settings; they must outlive the film's
     * creation. `height` and `area` then span all the pictures. The pictures must need no sampling
     * plan, and the film is neither adaptive nor denoised. */
    const pt_kernel_settings *pictures;
    uint32_t picture_count;
} pt_film_shape;

/* The rectangle and the pixels next to it, as far as those are in a picture of this size. */
pt_rectangle pt_rectangle_with_border(pt_rectangle rectangle, uint32_t width, uint32_t height);

/* The layout of a film of this shape, without its arrays. */
static inline pt_kernel_film pt_film_layout(const pt_film_shape *shape) {
    return (pt_kernel_film){.slots = shape->area.width * shape->area.height,
                            .layers = shape->layers,
                            .group_count = shape->group_count};
}

pt_film *pt_film_create(pt_device *device, const pt_film_shape *shape, pt_error *err);
void pt_film_destroy(pt_film *film);

/* All that a film holds, in host memory. Starts zeroed. */
typedef struct {
    pt_film_shape shape;
    pt_kernel_film sums;
    uint32_t *history; /* If adaptive: converged_at, then retired_at. See kernel/film/adaptive.h. */
} pt_film_copy;

/* Makes a copy that has no samples. The caller frees the copy even after a failure. */
bool pt_film_copy_create(pt_film_copy *copy, const pt_film_shape *shape, pt_error *err);
void pt_film_copy_free(pt_film_copy *copy);
/* The length of each of the arrays `low` and `high`. */
size_t pt_film_sum_count(const pt_kernel_film *sums);
/* Creates `copy` and fills it from the device. The caller frees the copy even after a failure. */
bool pt_film_read(const pt_film *film, pt_film_copy *copy, pt_error *err);
/* Makes a film from a copy, whose sums must have been carried (pt_film_carry). */
pt_film *pt_film_restore(pt_device *device, const pt_film_copy *copy, pt_error *err);

/* A copy on the device, which can be resolved while the film takes more samples. */
pt_film *pt_film_snapshot(const pt_film *film, pt_error *err);

/* How many pixels still take samples. A pt_slice's pixel numbers count these active pixels. */
uint32_t pt_film_active_pixels(const pt_film *film);

/* Turns a user's seed into the two words of pt_kernel_settings.seed. */
void pt_seed_expand(uint64_t seed, uint32_t words[2]);

/* Whether pictures of the scene may have light paths, given a PT_LIGHT_TRACING_*. Every region of a
 * picture traces all of the picture's light paths. */
bool pt_scene_suits_light_tracing(const pt_kernel_scene *scene, uint32_t choice);

/* Whether a picture takes a sampling plan of its own (pilot.h) before this sample index. */
bool pt_needs_sampling_plan(const pt_device *device, const pt_kernel_scene *scene,
                            const pt_kernel_settings *settings, uint32_t end_sample);

/* Adds a slice's samples to the film, and the number of rays traced to *rays. */
bool pt_film_render(pt_film *film, const pt_kernel_scene *scene, const pt_kernel_settings *settings,
                    pt_slice slice, uint64_t *rays, pt_error *err);
/* For how much of the last pt_film_render the device had too few paths left to be busy. The longest
 * paths decide that time, so a smaller slice would not shorten it. It is 0 on the CPU. */
double pt_film_tail_seconds(const pt_film *film);
/* Retires the pixels whose relative error, and whose neighbours', is within `noise`. Each active
 * pixel has `samples` samples. */
bool pt_film_retire_converged(pt_film *film, uint32_t samples, float noise, pt_error *err);

/* The layers that a pass needs; none for a pass of a pixel's centre, which needs no samples. */
uint32_t pt_layers_for_pass(pt_pass pass);
static inline size_t pt_channel_bytes(const pt_resolve_params *how) {
    return how->has_16_bits ? sizeof(uint16_t) : how->as_bytes ? 1 : sizeof(float);
}
size_t pt_resolved_bytes(const pt_resolve_params *how);
/* How many guides each pixel has for a denoiser: one for the colour, and a second if the picture's
 * alpha holds a caught shadow. The second set follows the first: see kernel/film/denoise_guides.h.
 */
static inline uint32_t pt_guide_set_count(const pt_resolve_params *how, bool catches_shadows) {
    return catches_shadows && (how->pass == PT_PASS_ALPHA || how->channels == 4) ? 2 : 1;
}
/* Resolves a pass into `picture`, which is pt_resolved_bytes(how) of host memory. */
bool pt_film_resolve(const pt_film *film, const pt_kernel_scene *scene,
                     const pt_kernel_settings *settings, const pt_resolve_params *how,
                     void *picture, pt_error *err);

/* Open Image Denoise takes its guides from these layers if a film has both. Otherwise the camera
 * rays of up to this many samples are traced again. */
enum { PT_GUIDE_LAYERS = 1 << PT_LAYER_ALBEDO | 1 << PT_LAYER_NORMAL, PT_OIDN_GUIDE_SAMPLES = 16 };

/* Where Open Image Denoise filters a picture: see oidn/oidn.h. */
typedef enum {
    PT_OIDN_NOWHERE,
    PT_OIDN_ON_DEVICE, /* In steps of the job, which then gives the pass as usual. */
    PT_OIDN_ON_HOST,   /* Later. The job gives the sets of pt_guide for the film's area. */
} pt_oidn_place;

/* pt_film_resolve in steps, between which the device can do other work. */
typedef struct {
    const pt_film *film; /* It may be replaced by its snapshot between steps. */
    const pt_kernel_scene *scene;
    const pt_kernel_settings *settings;
    const pt_resolve_params *how;
    const pt_kernel_object *objects; /* On the device. Only for PT_PASSES_OF_OBJECTS. */
    pt_oidn_place oidn;
    void *output; /* In the memory of the host or of the device. */
    /* With one Cryptomatte pass, an output for the other, which takes the same rays; or NULL. */
    void *other_cryptomatte;
} pt_resolve_job;

/* Starts zeroed. */
typedef struct {
    bool is_done;
    uint32_t round, stage; /* Of denoising: see film_denoise.h. */
    uint32_t next;         /* The stage's next slot, row or tile. */
    double log_luminance;  /* For Open Image Denoise's exposure: a sum over `lit_bins` bins. */
    uint32_t lit_bins;
    uint32_t edges_left; /* Of Cryptomatte's strip. */
    pt_device *device;
    void *memory; /* The working memory, on the device. */
    size_t bytes;
} pt_resolve_progress;

/* Does about a millisecond of the job, or one tile of Open Image Denoise. */
bool pt_film_resolve_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err);
/* For a job that is given up. One that ends or fails has freed its memory itself. */
void pt_resolve_progress_free(pt_resolve_progress *progress);

/* The search for the masks of all labels, in steps as for a pt_resolve_job. */
typedef struct {
    const pt_film *film; /* It lends only its stream, and needs no layers. */
    const pt_kernel_scene *scene;
    const pt_kernel_settings *settings;
    const pt_kernel_object *objects; /* On the device. */
    uint32_t label_count;
    pt_rectangle region;
    /* Amodal masks reach this many pixels beyond the region. Edges count from the margin's corner.
     */
    uint32_t margin_x, margin_y;
    bool is_amodal; /* Or else only the visible masks are found. */
    float alpha_threshold;
} pt_label_job;

/* Starts zeroed. The caller frees `edges`, even after a failure. */
typedef struct {
    bool is_done;
    uint32_t next_column, list_room;
    pt_buffer edges; /* pt_mask_edge, in any order. */
} pt_label_progress;

bool pt_film_label_step(const pt_label_job *job, pt_label_progress *progress, pt_error *err);

/* Describes the surface at the first pixel of how->region. */
bool pt_film_pick(const pt_film *film, const pt_kernel_scene *scene,
                  const pt_kernel_settings *settings, const pt_resolve_params *how,
                  pt_picked *picked, pt_error *err);
