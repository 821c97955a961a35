/* Finds out why CUDA cannot be used, from the PCI bus and from NVIDIA's driver library. Neither
 * needs the CUDA toolkit, so a build without CUDA notices a card too. */
#pragma once

#include "base/error.h"

typedef struct {
    bool has_card;          /* The PCI bus has an NVIDIA display or 3D controller. */
    char kernel_driver[32]; /* What that card is bound to, such as "nvidia" or "nouveau"; or "". */
    bool has_library;       /* libcuda.so.1 loads. The next three members come from it. */
    int driver_version;     /* The newest CUDA that the driver runs, as 1000 major + 10 minor. */
    int init_status;        /* The CUresult of cuInit. */
    int compute_capability; /* Of the card that was asked for, as 10 major + minor; or 0. */
    const char *visible;    /* CUDA_VISIBLE_DEVICES, or NULL. */
    int build_major;        /* The major version of this build's CUDA; 0 if it has none. */
} pt_nvidia_survey;

/* Looks for a card in `folder`, which is laid out as /sys/bus/pci/devices is. */
void pt_nvidia_survey_bus(pt_nvidia_survey *survey, const char *folder);
/* Surveys this machine, for the CUDA device `ordinal`. */
pt_nvidia_survey pt_nvidia_survey_machine(int ordinal);

/* Whether the machine has a card or a driver, so that its user would expect CUDA to work. */
bool pt_nvidia_is_present(const pt_nvidia_survey *survey);
/* `err` is the failure to open a card. Rewrites its message to give the cause and the cure. */
void pt_nvidia_explain(const pt_nvidia_survey *survey, pt_error *err);
/* Fails, with the cause and the cure, if the driver shows that the CUDA device `ordinal` cannot be
 * opened. It takes none of the card's memory. */
bool pt_nvidia_check(int ordinal, pt_error *err);
