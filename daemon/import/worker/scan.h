/* Answers asset.resolve in the child: walks from a model or from documents to all that they name.
 */
#pragma once

#include "daemon/import/model.h"

/* Fills in the result for policy->resolve_request. */
bool pt_scan_references(const pt_import_policy *policy, cJSON *result, pt_error *err);
