/* `photonctl sweep`: prints each variant's event, or saves its frame under its index. */
#pragma once

#include "options.h"
#include "terminal.h"

ctl_exit ctl_run_sweep(const ctl_options *options, cJSON *params);
