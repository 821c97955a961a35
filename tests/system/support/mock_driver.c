/* Built as libcuda.so.1, this file stands for an NVIDIA driver that is too old for any build and
 * finds no card. */
enum { NO_DEVICE = 100, NOT_INITIALIZED = 3 };

int cuDriverGetVersion(int *version) {
    *version = 11040;
    return 0;
}

int cuInit(unsigned flags) {
    (void)flags;
    return NO_DEVICE;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
    (void)attribute;
    (void)device;
    *value = 0;
    return NOT_INITIALIZED;
}
