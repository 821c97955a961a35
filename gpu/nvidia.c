#include "gpu/nvidia.h"

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef PT_CUDA_MAJOR
#define PT_CUDA_MAJOR 0
#endif

enum { PCI_VENDOR_NVIDIA = 0x10de, PCI_CLASS_DISPLAY = 3, OLDEST_COMPUTE_CAPABILITY = 75 };

/* Values of CUresult and CUdevice_attribute, whose header a build without CUDA does not have. */
enum {
    CU_STUB_LIBRARY = 34,
    CU_NO_DEVICE = 100,
    CU_INVALID_DEVICE = 101,
    CU_SYSTEM_NOT_READY = 802,
    CU_SYSTEM_DRIVER_MISMATCH = 803,
    CU_COMPAT_NOT_SUPPORTED = 804,
    CU_COMPUTE_CAPABILITY_MAJOR = 75,
    CU_COMPUTE_CAPABILITY_MINOR = 76
};

static unsigned long read_pci_number(const char *folder, const char *device, const char *name) {
    char path[PATH_MAX], text[16] = "";
    snprintf(path, sizeof path, "%s/%s/%s", folder, device, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool is_read = fgets(text, sizeof text, file) != NULL;
    fclose(file);
    return is_read ? strtoul(text, NULL, 16) : 0;
}

static bool is_bound_to_nvidia(const pt_nvidia_survey *survey) {
    return strcmp(survey->kernel_driver, "nvidia") == 0;
}

/* Of several cards, one that NVIDIA's driver has is the one that CUDA would use. */
void pt_nvidia_survey_bus(pt_nvidia_survey *survey, const char *folder) {
    DIR *devices = opendir(folder);
    if (!devices)
        return;
    for (const struct dirent *entry = NULL;
         !is_bound_to_nvidia(survey) && (entry = readdir(devices));) {
        if (read_pci_number(folder, entry->d_name, "vendor") != PCI_VENDOR_NVIDIA ||
            read_pci_number(folder, entry->d_name, "class") >> 16 != PCI_CLASS_DISPLAY)
            continue;
        survey->has_card = true;
        char link[PATH_MAX], target[PATH_MAX] = "";
        snprintf(link, sizeof link, "%s/%s/driver", folder, entry->d_name);
        if (readlink(link, target, sizeof target - 1) > 0)
            snprintf(survey->kernel_driver, sizeof survey->kernel_driver, "%.31s",
                     basename(target));
    }
    closedir(devices);
}

/* The library stays loaded, since cuInit may have started threads in it. */
static void survey_library(pt_nvidia_survey *survey, int ordinal) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NODELETE);
    if (!library)
        return;
    int (*get_version)(int *) = dlsym(library, "cuDriverGetVersion");
    int (*init)(unsigned) = dlsym(library, "cuInit");
    int (*get_attribute)(int *, int, int) = dlsym(library, "cuDeviceGetAttribute");
    survey->has_library = get_version && init && get_attribute;
    if (survey->has_library) {
        int major = 0, minor = 0;
        get_version(&survey->driver_version);
        survey->init_status = init(0);
        if (get_attribute(&major, CU_COMPUTE_CAPABILITY_MAJOR, ordinal) == 0 &&
            get_attribute(&minor, CU_COMPUTE_CAPABILITY_MINOR, ordinal) == 0)
            survey->compute_capability = 10 * major + minor;
    }
    dlclose(library);
}

pt_nvidia_survey pt_nvidia_survey_machine(int ordinal) {
    pt_nvidia_survey survey = {.visible = getenv("CUDA_VISIBLE_DEVICES"),
                               .build_major = PT_CUDA_MAJOR};
    pt_nvidia_survey_bus(&survey, "/sys/bus/pci/devices");
    survey_library(&survey, ordinal);
    return survey;
}

/* The toolkit's stub, which programs link against, is no sign of a driver. */
bool pt_nvidia_is_present(const pt_nvidia_survey *survey) {
    return survey->has_card || (survey->has_library && survey->init_status != CU_STUB_LIBRARY);
}

/* The first driver that runs the build's CUDA. A build without CUDA names the releases'. */
static int oldest_driver(const pt_nvidia_survey *survey) {
    return survey->build_major >= 13 ? 580 : 525;
}

#define SAY(...) pt_error_set(err, PT_E_DEVICE, __VA_ARGS__)

static void explain_unbound_card(const pt_nvidia_survey *survey, pt_error *err) {
    if (survey->kernel_driver[0])
        SAY("the NVIDIA card is held by the kernel driver %s. Install NVIDIA's driver %d or later "
            "in its place, and reboot",
            survey->kernel_driver, oldest_driver(survey));
    else if (survey->has_library)
        SAY("NVIDIA's kernel module has not taken the card. Run modprobe nvidia, and see dmesg: "
            "Secure Boot, a new kernel or a card too old for the driver may be why");
    else
        SAY("the NVIDIA card has no driver. Install NVIDIA's driver %d or later, and reboot",
            oldest_driver(survey));
}

static void explain_no_device(const pt_nvidia_survey *survey, pt_error *err) {
    if (survey->visible)
        SAY("CUDA_VISIBLE_DEVICES=\"%.100s\" leaves the NVIDIA driver no card. Unset it, or name a "
            "card that nvidia-smi -L lists",
            survey->visible);
    else if (survey->has_card)
        SAY("the NVIDIA driver cannot reach the card. Give this process /dev/nvidia*: start a "
            "container with --gpus all, or ask the scheduler for a GPU");
    else
        SAY("the NVIDIA driver finds no card. Check that nvidia-smi lists one");
}

/* The driver is new enough, and has started or has said why not. */
static void explain_failed_start(const pt_nvidia_survey *survey, pt_error *err) {
    int status = survey->init_status, capability = survey->compute_capability;
    pt_error cause = *err;
    if (status == CU_NO_DEVICE || (status == CU_INVALID_DEVICE && survey->visible))
        explain_no_device(survey, err);
    else if (status == CU_SYSTEM_DRIVER_MISMATCH || status == CU_COMPAT_NOT_SUPPORTED)
        SAY("libcuda.so.1 and NVIDIA's kernel module are of different versions. Reboot if the "
            "driver was updated, and keep other copies of the library off LD_LIBRARY_PATH");
    else if (status == CU_SYSTEM_NOT_READY)
        SAY("the NVIDIA driver is not ready. Start nvidia-fabricmanager, which cards on an "
            "NVSwitch need");
    else if (capability && capability < OLDEST_COMPUTE_CAPABILITY)
        SAY("the card has compute capability %d.%d, which is too old. Use one of 7.5 or more, such "
            "as a GTX 16, an RTX or a T4",
            capability / 10, capability % 10);
    else if (cause.kind == PT_E_OUT_OF_MEMORY)
        SAY("the card has no free memory (%.300s). End the programs that nvidia-smi shows on it",
            cause.message);
    else
        SAY("%.400s. Check the card with nvidia-smi, and restart photond", cause.message);
}

void pt_nvidia_explain(const pt_nvidia_survey *survey, pt_error *err) {
    int version = survey->driver_version;
    bool has_started = survey->has_library && survey->init_status == 0;
    bool finds_no_card = survey->init_status == CU_NO_DEVICE && !survey->visible;
    if (!survey->build_major)
        SAY("this photond was built without CUDA. Install the wheel, or build it with nvcc on "
            "PATH");
    else if (!pt_nvidia_is_present(survey))
        SAY("this machine has no NVIDIA card or driver");
    else if (survey->has_card && !is_bound_to_nvidia(survey) && !has_started)
        explain_unbound_card(survey, err);
    else if (!survey->has_library)
        SAY("the NVIDIA driver's libcuda.so.1 is missing. Install it (Debian's libcuda1), or start "
            "a container with --gpus all");
    else if (survey->init_status == CU_STUB_LIBRARY)
        SAY("libcuda.so.1 is the CUDA toolkit's stub, not the driver's. Take the folder stubs off "
            "LD_LIBRARY_PATH");
    else if (version / 1000 < survey->build_major)
        SAY("the NVIDIA driver is for CUDA %d.%d, and this build needs CUDA %d%s. Install driver "
            "%d or later%s",
            version / 1000, version % 1000 / 10, survey->build_major,
            finds_no_card ? "; the driver also finds no card" : "", oldest_driver(survey),
            version >= 12000 ? ", or a photond built with CUDA 12" : "");
    else
        explain_failed_start(survey, err);
}

bool pt_nvidia_check(int ordinal, pt_error *err) {
    pt_nvidia_survey survey = pt_nvidia_survey_machine(ordinal);
    if (survey.build_major && survey.driver_version / 1000 >= survey.build_major &&
        survey.compute_capability >= OLDEST_COMPUTE_CAPABILITY)
        return true;
    SAY("the driver has no CUDA device %d", ordinal);
    pt_nvidia_explain(&survey, err);
    return false;
}
