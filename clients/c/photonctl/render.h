/* `photonctl render`: from a model file or a daemon's scene to a picture, or to a range of
 * frames. */
#pragma once

#include "options.h"
#include "terminal.h"

ctl_exit ctl_run_render(const ctl_options *options);
