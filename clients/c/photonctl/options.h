/* photonctl's own options, set apart from the method and its parameters. */
#pragma once

#include "base/memory.h"
#include "protocol/address.h"
#include "protocol/json.h"

enum { CTL_MAX_OUTPUTS = 32 };

typedef struct {
    const char *connect, *output, *device, *report, *oidn_library; /* Or NULL. */
    char token[PT_MAX_TOKEN + 1];                                  /* Or empty. */
    bool json, quiet, upload, help, version;
    const char **outputs; /* The file of each -o, of which `output` is the first. Ends with NULL. */
    const char **assets;  /* Ends with NULL. */
    const char **words;   /* The method, and the rest in order. Ends with NULL. */
} ctl_options;

extern const char ctl_usage[];

/* For a request with no MODEL: refuses the options that it would ignore. */
bool ctl_check_request_options(const ctl_options *options, const cJSON *params, pt_error *err);

/* The lists are in `arena`, and the strings are argv's. */
bool ctl_options_parse(int argc, char **argv, ctl_options *options, pt_arena *arena, pt_error *err);
