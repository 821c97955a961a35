/* The Cryptomatte passes, a strip of rows at a time: see kernel/film/cryptomatte.h. */
#pragma once

#include "gpu/device_state.h"

/* As pt_film_resolve_step. The caller frees the progress's memory at the end. */
bool pt_cryptomatte_step(const pt_resolve_job *job, pt_resolve_progress *progress, pt_error *err);
