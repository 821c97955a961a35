#include "daemon/commands/result.h"

void pt_result_add_versions(cJSON *result, uint64_t epoch, uint64_t revision) {
    cJSON_AddNumberToObject(result, "epoch", (double)epoch);
    cJSON_AddNumberToObject(result, "revision", (double)revision);
}

void pt_result_add_progress(cJSON *result, const pt_accumulation *a) {
    double left = pt_accumulation_seconds_left(a);
    cJSON_AddNumberToObject(result, "spp", a->spp);
    cJSON_AddNumberToObject(result, "target_spp", a->settings.spp);
    cJSON_AddNumberToObject(result, "samples_per_second", round(a->samples_per_second));
    pt_json_add(result, "seconds_left", left < 0 ? cJSON_CreateNull() : cJSON_CreateNumber(left));
}
