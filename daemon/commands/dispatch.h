/* From a method's name to its handler: the checks that every request must pass, and the choice of
 * the part of the service that the handler gets. Loop thread only. */
#pragma once

#include "daemon/commands/service.h"

/* The call has been answered when this returns, or has become a job. */
void pt_dispatch(pt_service *service, pt_call *call, const char *method);
/* Dispatches the calls that have waited for the views of the last run to be resumed. */
void pt_dispatch_deferred(pt_service *service);
