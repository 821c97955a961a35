/* The work on meshes that the importer does for the USD converter. */
#pragma once

#include "daemon/import/worker/reader.h"
#include "daemon/import/worker/usd/converter.h"

/* The request's parts are the faces' sizes, the positions, and the corners' vertices. The answer's
 * part has three corners for each triangle. */
bool pt_usd_triangulate(const pt_message *request, pt_message *answer, pt_error *err);
/* The request's parts are a pt_cage's five arrays, and then the values and the indices of each of
 * its attributes, whose `widths` the JSON has. The answer's are the two arrays of the
 * pt_refined_surface, and then the attributes in the same way. */
bool pt_usd_subdivide(const pt_reader *reader, const pt_message *request, pt_message *answer,
                      pt_error *err);
