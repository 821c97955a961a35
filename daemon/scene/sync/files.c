#include "daemon/scene/sync/files.h"

#include <stdlib.h>

typedef struct {
    pt_counted counted;
    pt_imported imported;
} import_run;

static void destroy_run(pt_counted *counted) {
    pt_imported_free(&((import_run *)counted)->imported);
    free(counted);
}

static void finalize_file(pt_resource *resource) {
    pt_release(((pt_file *)resource)->import);
}

/* The key tells the uploads of one name apart, so that a sweep can alternate between them. It has
 * the policy too, since a reload may change what a path leads to and what is allowed. */
static pt_digest key_of(const pt_import_policy *policy, const pt_import_file *file) {
    const uint64_t limits[] = {policy->max_triangles, policy->max_objects,
                               policy->max_texture_pixels, policy->max_import_bytes};
    pt_digester digester;
    pt_digester_begin(&digester, "file");
    pt_digester_add_text(&digester, file->kind);
    pt_digester_add_text(&digester, file->path);
    pt_digester_add_text(&digester, pt_json_string(policy->uploads, file->path, ""));
    PT_DIGESTER_ADD(&digester, limits);
    for (size_t i = 0; i < policy->root_count; i++)
        pt_digester_add_text(&digester, policy->roots[i]);
    return pt_digester_finish(&digester);
}

static const pt_file *find_current(pt_cache *cache, const pt_import_policy *policy,
                                   const pt_import_file *wanted) {
    pt_digest key = key_of(policy, wanted);
    const pt_file *file = pt_cache_find(cache, &key);
    if (!file ||
        (pt_model_uploads_unchanged(file->model, policy) && pt_model_disk_unchanged(file->model)))
        return file;
    pt_release(file);
    return NULL;
}

/* Imports `wanted`, and puts the results in those of `files` that are NULL, in order. */
static bool import(pt_cache *cache, const pt_read_params *params, const pt_import_file *wanted,
                   size_t count, const pt_file **files, pt_error *err) {
    import_run *run = pt_alloc(1, sizeof *run, err);
    if (!run)
        return false;
    pt_counted_init(&run->counted, destroy_run);
    pt_cache_count_work(cache, PT_WORK_FILE_READS, count);
    bool done = pt_import(params->policy, params->folder, wanted, count, params->cancelled,
                          &run->imported, err);
    for (size_t i = 0; done && i < count; i++) {
        pt_file *file = pt_resource_create(cache, sizeof *file, NULL, err);
        done = file != NULL;
        if (!file)
            break;
        file->model = &run->imported.models[i];
        file->import = pt_retain(run);
        file->resource.finalize = finalize_file;
        /* The files of one run share a mapping, so each is charged an equal part of it. */
        file->resource.other_host_bytes += pt_imported_bytes(&run->imported) / count;
        if (!params->folder && !file->model->error.kind) {
            pt_digest key = key_of(params->policy, &wanted[i]);
            pt_cache_add(&key, file, true);
        }
        while (*files)
            files++;
        *files = file;
    }
    pt_release(run);
    return done;
}

bool pt_files_read(pt_cache *cache, const pt_read_params *params, const pt_import_file *wanted,
                   size_t count, const pt_file **files, pt_error *err) {
    pt_import_file *absent = pt_alloc(count, sizeof *absent, err);
    if (!absent)
        return false;
    size_t absent_count = 0;
    for (size_t i = 0; i < count; i++) {
        files[i] = params->use_cache ? find_current(cache, params->policy, &wanted[i]) : NULL;
        if (!files[i])
            absent[absent_count++] = wanted[i];
    }
    bool done = !absent_count || import(cache, params, absent, absent_count, files, err);
    free(absent);
    return done;
}
