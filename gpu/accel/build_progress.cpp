/* Cancelling an Embree build. rtcBuildBVH ignores what its progress function returns. But it does
 * catch an exception from any of its threads, and then stops them all, as in Embree's own builds.
 */
#include <exception>

extern "C" bool pt_embree_stop_if_cancelled(void *cancelled, double fraction);

/* `cancelled` points to a pointer, which may be NULL, to an atomic_bool. */
bool pt_embree_stop_if_cancelled(void *cancelled, double /* fraction */) {
    const bool *flag = *static_cast<const bool *const *>(cancelled);
    if (flag != nullptr && __atomic_load_n(flag, __ATOMIC_RELAXED))
        throw std::exception();
    return true;
}
