/* photonctl watch: a view's picture, live in the terminal. */
#pragma once

#include "options.h"
#include "terminal.h"

ctl_exit ctl_run_watch(const ctl_options *options);
