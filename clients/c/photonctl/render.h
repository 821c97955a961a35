/* `photonctl render`: from a model file to a picture, or the plain method where no file is named.
 */
#pragma once

#include "options.h"
#include "terminal.h"

ctl_exit ctl_run_render(const ctl_options *options, pt_arena *arena);
