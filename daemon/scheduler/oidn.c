/* Loading Open Image Denoise with dlopen, and running its RT filter on the CPU. */
#include "daemon/scheduler/oidn.h"

#include "base/parallel.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* The functions that are used of the library's C interface, version 2. */
#define FUNCTIONS(X)                                                                               \
    X(void *, NewDevice, (int type))                                                               \
    X(void, SetDeviceInt, (void *device, const char *name, int value))                             \
    X(void, SetDeviceBool, (void *device, const char *name, bool value))                           \
    X(void, CommitDevice, (void *device))                                                          \
    X(int, GetDeviceError, (void *device, const char **message))                                   \
    X(void, ReleaseDevice, (void *device))                                                         \
    X(void *, NewFilter, (void *device, const char *type))                                         \
    X(void, SetSharedFilterImage,                                                                  \
      (void *filter, const char *name, void *data, int format, size_t width, size_t height,        \
       size_t offset, size_t pixel_stride, size_t row_stride))                                     \
    X(void, SetFilterBool, (void *filter, const char *name, bool value))                           \
    X(void, SetFilterProgressMonitorFunction,                                                      \
      (void *filter, bool (*goes_on)(void *, double), void *context))                              \
    X(void, CommitFilter, (void *filter))                                                          \
    X(void, ExecuteFilter, (void *filter))                                                         \
    X(void, ReleaseFilter, (void *filter))

enum { DEVICE_CPU = 1, FORMAT_FLOAT3 = 3, ERROR_OUT_OF_MEMORY = 4 };

#define DECLARE(result, name, parameters)                                                          \
    result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
static struct { FUNCTIONS(DECLARE) } oidn;

static const char *library = "libOpenImageDenoise.so.2";
static char load_error[512];

void pt_oidn_set_library(const char *path) {
    library = path;
}

static void load(void) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    bool found = handle != NULL;
#define FIND(result, name, parameters)                                                             \
    found = found && (*(void **)&oidn.name = dlsym(handle, "oidn" #name));
    FUNCTIONS(FIND)
    if (!found)
        snprintf(load_error, sizeof load_error, "%s", dlerror());
}

bool pt_oidn_is_installed(pt_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return !load_error[0] ||
           (err && pt_fail(err, PT_E_NOT_FOUND,
                           "denoise: Open Image Denoise 2 is not installed (%s); see oidn_library",
                           load_error));
}

static bool goes_on(void *cancelled, double progress) {
    (void)progress;
    return !atomic_load((const atomic_bool *)cancelled);
}

static void run_filter(void *device, pt_guide *guides, uint32_t width, uint32_t height,
                       const atomic_bool *cancelled) {
    static const struct {
        const char *name;
        size_t offset;
    } images[] = {{"color", offsetof(pt_guide, color)},
                  {"albedo", offsetof(pt_guide, albedo)},
                  {"normal", offsetof(pt_guide, normal)},
                  {"output", offsetof(pt_guide, color)}};
    oidn.SetDeviceInt(device, "numThreads", (int)pt_thread_count());
    oidn.SetDeviceBool(device, "setAffinity", false);
    oidn.CommitDevice(device);
    void *filter = oidn.NewFilter(device, "RT");
    if (!filter)
        return;
    for (size_t i = 0; i < sizeof images / sizeof images[0]; i++)
        oidn.SetSharedFilterImage(filter, images[i].name, guides, FORMAT_FLOAT3, width, height,
                                  images[i].offset, sizeof *guides, width * sizeof *guides);
    oidn.SetFilterBool(filter, "hdr", true);
    oidn.SetFilterProgressMonitorFunction(filter, goes_on, (void *)cancelled);
    oidn.CommitFilter(filter);
    oidn.ExecuteFilter(filter);
    oidn.ReleaseFilter(filter);
}

bool pt_oidn_denoise(pt_guide *guides, uint32_t width, uint32_t height,
                     const atomic_bool *cancelled, pt_error *err) {
    if (!pt_oidn_is_installed(err))
        return false;
    void *device = oidn.NewDevice(DEVICE_CPU);
    if (device)
        run_filter(device, guides, width, height, cancelled);
    const char *message = NULL;
    int code = oidn.GetDeviceError(device, &message);
    if (code || !device)
        pt_error_set(err, code == ERROR_OUT_OF_MEMORY ? PT_E_OUT_OF_MEMORY : PT_E_INTERNAL,
                     "Open Image Denoise: %s", message ? message : "it failed");
    if (device)
        oidn.ReleaseDevice(device);
    return device && !code;
}
