#include "daemon/scene/json/matrix.h"

bool pt_json_transform(const cJSON *matrix, pt_transform *transform, pt_error *err) {
    double m[16] = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    bool has_rows = matrix && cJSON_IsArray(matrix->child);
    if (!has_rows)
        pt_json_doubles(matrix, m, 16);
    const cJSON *row = has_rows ? matrix->child : NULL;
    for (size_t i = 0; row && i < 4; row = row->next, i++) {
        double numbers[4] = {0};
        pt_json_doubles(row, numbers, 4);
        for (size_t column = 0; column < 4; column++)
            m[4 * column + i] = numbers[column];
    }
    *transform = (pt_transform){.x = {m[0], m[1], m[2]},
                                .y = {m[4], m[5], m[6]},
                                .z = {m[8], m[9], m[10]},
                                .origin = {m[12], m[13], m[14]}};
    return fabs(m[3]) + fabs(m[7]) + fabs(m[11]) + fabs(m[15] - 1) <= 1e-4 ||
           pt_fail(err, PT_E_INVALID_PARAMS, "its last row must be 0, 0, 0, 1; %s",
                   has_rows ? "the translation is its last column"
                            : "it is written column by column, or as a list of 4 rows");
}

cJSON *pt_transform_to_json(const pt_transform *t, int row_count) {
    const double rows[4][4] = {{t->x.x, t->y.x, t->z.x, t->origin.x},
                               {t->x.y, t->y.y, t->z.y, t->origin.y},
                               {t->x.z, t->y.z, t->z.z, t->origin.z},
                               {0, 0, 0, 1}};
    cJSON *json = cJSON_CreateArray();
    for (int i = 0; i < row_count; i++)
        pt_json_push(json, cJSON_CreateDoubleArray(rows[i], 4));
    return json;
}
