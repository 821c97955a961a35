/* Writes a pt_exr_header's attributes through OpenEXRCore. */
#pragma once

#include "daemon/image/exr_header.h"

#include <OpenEXR/openexr.h>

/* Adds all but the compression to the file's first part. */
exr_result_t pt_exr_add_attributes(exr_context_t exr, const pt_exr_header *header);
