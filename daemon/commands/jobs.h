/* The list of calls that wait for their answer: their names, timeouts and progress events. Loop
 * thread only. */
#pragma once

#include "daemon/commands/call.h"

/* The job whose parameter `job` is this name, or NULL. */
pt_call *pt_jobs_find(const pt_list *jobs, const char *name);
/* Cancels the jobs that have passed their `timeout`, and reports the progress of the others. */
void pt_jobs_tick(pt_list *jobs);
void pt_jobs_cancel_all(pt_list *jobs, const pt_error *reason);

/* The parameters of a progress event, which are also the job's entry in `status`. */
cJSON *pt_job_describe(const pt_call *call);
/* Sends a progress event, if the request asked for them and the next one is due. */
void pt_job_report_progress(pt_call *call, double now);
/* Cancels the job; or returns false if it is too late, as `try_stop` in call.h explains. Timeouts
 * and pt_jobs_cancel_all spare such a job too. */
bool pt_job_try_cancel(pt_call *call, const pt_error *reason);
