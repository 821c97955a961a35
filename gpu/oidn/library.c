/* Choosing a copy of Open Image Denoise, and loading it with dlopen. */
#include "gpu/oidn/library.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "gpu/oidn/search.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

pt_oidn_functions pt_oidn;

static struct {
    bool has_card;
    int ordinal;
    bool is_loaded, runs_on_card;
    bool was_searched_for;
    char error[512]; /* Why the named library, or the system's, did not load. */
} state;

uint32_t pt_oidn_test_tile_side(void) {
    const char *text = getenv("PHOTOND_OIDN_TILE_SIDE");
    long side = text ? strtol(text, NULL, 10) : 0;
    return (uint32_t)PT_CLAMP(side, 0, 4096);
}

void *pt_oidn_new_device(bool on_host) {
    if (state.has_card && !on_host) {
        /* This is cudaStreamPerThread. The default stream would wait for other threads' uploads. */
        void *const stream = (void *)2; // NOLINT(performance-no-int-to-ptr)
        return pt_oidn.NewCUDADevice(&state.ordinal, &stream, 1);
    }
    void *device = pt_oidn.NewDevice(PT_OIDN_DEVICE_CPU);
    if (device) {
        pt_oidn.SetDeviceInt(device, "numThreads", (int)pt_thread_count());
        pt_oidn.SetDeviceBool(device, "setAffinity", false);
    }
    return device;
}

/* Each of the library's devices is a module of its own, which may be missing or fail to load. */
static bool has_device(bool on_host) {
    void *device = pt_oidn_new_device(on_host);
    if (device)
        pt_oidn.ReleaseDevice(device);
    else
        pt_oidn.GetDeviceError(NULL, NULL); /* This clears the thread's error. */
    return device != NULL;
}

/* Fills in pt_oidn. A library is never unloaded, because the modules that it loads are not. */
static bool open_library(const char *path) {
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    bool found = handle != NULL;
#define FIND(result, name, parameters)                                                             \
    found = found && (*(void **)&pt_oidn.name = dlsym(handle, "oidn" #name));
    PT_OIDN_FUNCTIONS(FIND)
    if (found)
        return true;
    const char *why = dlerror();
    pt_log(PT_LOG_DEBUG, "Open Image Denoise: %s", why);
    if (!state.error[0])
        snprintf(state.error, sizeof state.error, "%s", why);
    return false;
}

static void choose(const char *path, bool on_card, bool was_searched_for) {
    state.is_loaded = true;
    state.runs_on_card = on_card;
    state.was_searched_for = was_searched_for;
    pt_log(PT_LOG_INFO, "Open Image Denoise from %s, on %s", path, pt_oidn_backend());
}

/* A pt_oidn_visitor. */
static bool try_found_copy(const char *path, bool for_card) {
    bool works = open_library(path) && has_device(!for_card);
    if (works)
        choose(path, for_card, true);
    return works;
}

void pt_oidn_load(const pt_device *device, const char *path, bool search) {
    const pt_device_info *info = pt_device_describe(device);
    state.has_card = strcmp(info->backend, "cuda") == 0;
    state.ordinal = info->ordinal;
    const char *first = path ? path : PT_OIDN_LIBRARY_NAME;
    search = search && !path;
    bool has_first = open_library(first);
    if (has_first && state.has_card && has_device(false)) {
        choose(first, true, false);
        return;
    }
    /* A copy that runs on the card is better than the system's that does not. */
    pt_oidn_functions first_functions = pt_oidn;
    if (search && state.has_card && pt_oidn_search(true, try_found_copy))
        return;
    pt_oidn = first_functions;
    if (has_first)
        choose(first, false, false);
    else if (search)
        pt_oidn_search(false, try_found_copy);
}

bool pt_oidn_is_installed(pt_error *err) {
    return state.is_loaded ||
           (err && pt_fail(err, PT_E_NOT_FOUND,
                           "denoise: Open Image Denoise 2 is not installed (%s); see oidn_library",
                           state.error));
}

bool pt_oidn_runs_on_device(void) {
    return state.has_card ? state.runs_on_card : state.is_loaded && pt_oidn_test_tile_side();
}

const char *pt_oidn_backend(void) {
    return state.runs_on_card ? "cuda" : "cpu";
}

bool pt_oidn_is_default(void) {
    return state.is_loaded && (!state.was_searched_for || state.runs_on_card == state.has_card);
}
