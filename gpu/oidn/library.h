/* The loaded copy of Open Image Denoise, for the files of this folder. */
#pragma once

#include "gpu/oidn/oidn.h"

/* The functions that are used of the library's C interface, version 2. */
#define PT_OIDN_FUNCTIONS(X)                                                                       \
    X(void *, NewDevice, (int type))                                                               \
    X(void *, NewCUDADevice, (const int *ordinals, void *const *streams, int count))               \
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
    X(void, SetFilterFloat, (void *filter, const char *name, float value))                         \
    X(void, SetFilterProgressMonitorFunction,                                                      \
      (void *filter, bool (*goes_on)(void *, double), void *context))                              \
    X(void, CommitFilter, (void *filter))                                                          \
    X(void, ExecuteFilter, (void *filter))                                                         \
    X(void, ReleaseFilter, (void *filter))

enum { PT_OIDN_DEVICE_CPU = 1, PT_OIDN_FORMAT_FLOAT3 = 3, PT_OIDN_ERROR_OUT_OF_MEMORY = 4 };

#define PT_OIDN_DECLARE(result, name, parameters)                                                  \
    result(*name) parameters; // NOLINT(bugprone-macro-parentheses)
typedef struct {
    PT_OIDN_FUNCTIONS(PT_OIDN_DECLARE)
} pt_oidn_functions;
#undef PT_OIDN_DECLARE

/* Valid if pt_oidn_is_installed. */
extern pt_oidn_functions pt_oidn;

/* Makes one of the library's devices, which is still to be committed: the CPU's, or else the one
 * that shares the renderer's memory. Returns NULL on failure. */
void *pt_oidn_new_device(bool on_host);
