/* Running Open Image Denoise's RT filter, on the host's memory or on the device's. */
#include "gpu/oidn/library.h"

#include <pthread.h>

/* A filter, and the library's device that it runs on. Starts zeroed. */
typedef struct {
    void *device, *filter;
} denoiser;

/* The denoiser of the device's memory. Making one takes far longer than filtering a picture. */
static denoiser kept;
static pthread_mutex_t kept_mutex = PTHREAD_MUTEX_INITIALIZER;

/* Takes the first error of the denoiser's calls so far. */
static bool check(const denoiser *d, pt_error *err) {
    const char *message = NULL;
    int code = pt_oidn.GetDeviceError(d->device, &message);
    return (!code && d->filter) ||
           pt_fail(err, code == PT_OIDN_ERROR_OUT_OF_MEMORY ? PT_E_OUT_OF_MEMORY : PT_E_INTERNAL,
                   "Open Image Denoise: %s", message ? message : "it failed");
}

/* The caller closes the denoiser even after a failure. */
static bool open_denoiser(denoiser *d, bool on_host, pt_error *err) {
    d->device = pt_oidn_new_device(on_host);
    if (d->device) {
        pt_oidn.CommitDevice(d->device);
        d->filter = pt_oidn.NewFilter(d->device, "RT");
    }
    if (d->filter)
        pt_oidn.SetFilterBool(d->filter, "hdr", true);
    return check(d, err);
}

static void close_denoiser(denoiser *d) {
    if (d->filter)
        pt_oidn.ReleaseFilter(d->filter);
    if (d->device)
        pt_oidn.ReleaseDevice(d->device);
    *d = (denoiser){0};
}

/* Committing costs nothing while the size stays the same, wherever the images lie. */
static bool run(const denoiser *d, const pt_oidn_tile *tile, size_t output_stride, pt_error *err) {
    static const struct {
        const char *name;
        size_t offset;
    } inputs[] = {{"color", offsetof(pt_guide, color)},
                  {"albedo", offsetof(pt_guide, albedo)},
                  {"normal", offsetof(pt_guide, normal)}};
    for (size_t i = 0; i < sizeof inputs / sizeof inputs[0]; i++)
        pt_oidn.SetSharedFilterImage(
            d->filter, inputs[i].name, (void *)tile->guides, PT_OIDN_FORMAT_FLOAT3, tile->width,
            tile->height, inputs[i].offset, sizeof(pt_guide), tile->row_pixels * sizeof(pt_guide));
    pt_oidn.SetSharedFilterImage(d->filter, "output", tile->output, PT_OIDN_FORMAT_FLOAT3,
                                 tile->width, tile->height, 0, output_stride,
                                 tile->width * output_stride);
    pt_oidn.SetFilterFloat(d->filter, "inputScale", tile->exposure);
    pt_oidn.CommitFilter(d->filter);
    if (!check(d, err))
        return false;
    pt_oidn.ExecuteFilter(d->filter);
    return check(d, err);
}

static bool goes_on(void *cancelled, double progress) {
    (void)progress;
    return !atomic_load((const atomic_bool *)cancelled);
}

bool pt_oidn_denoise_on_host(pt_guide *guides, uint32_t width, uint32_t height,
                             const atomic_bool *cancelled, pt_error *err) {
    if (!pt_oidn_is_installed(err))
        return false;
    /* An exposure of NaN has the library measure it. */
    pt_oidn_tile whole = {.guides = guides,
                          .width = width,
                          .height = height,
                          .row_pixels = width,
                          .exposure = NAN,
                          .output = (pt_vec3 *)&guides->color};
    denoiser d = {0};
    bool done = open_denoiser(&d, true, err);
    if (done) {
        pt_oidn.SetFilterProgressMonitorFunction(d.filter, goes_on, (void *)cancelled);
        done = run(&d, &whole, sizeof *guides, err);
    }
    close_denoiser(&d);
    return done;
}

bool pt_oidn_denoise_on_device(const pt_oidn_tile *tile, pt_error *err) {
    pthread_mutex_lock(&kept_mutex);
    bool done = kept.filter || open_denoiser(&kept, false, err);
    done = done && run(&kept, tile, sizeof *tile->output, err);
    if (!done)
        close_denoiser(&kept);
    pthread_mutex_unlock(&kept_mutex);
    return done;
}

bool pt_oidn_release_device_memory(void) {
    pthread_mutex_lock(&kept_mutex);
    bool kept_any = kept.filter != NULL;
    close_denoiser(&kept);
    pthread_mutex_unlock(&kept_mutex);
    return kept_any;
}
