#include "daemon/checkpoint/replace.h"

#include "daemon/checkpoint/identity.h"
#include "daemon/store/film_file.h"

#include <sodium.h>
#include <stdio.h>

/* Whether a failure to read the old checkpoint shows that nothing in it is worth keeping. After any
 * other failure the save fails, since it might destroy a better checkpoint. */
static bool is_worthless(const pt_error *err) {
    return err->kind == PT_E_NOT_FOUND || err->kind == PT_E_BAD_FILE || err->kind == PT_E_FORBIDDEN;
}

static bool keep_if_sound(pt_replacement *replacement, const char *path, uint32_t spp,
                          pt_error *err) {
    pt_buffer file = {0};
    bool is_sound =
        pt_read_stored_file(path, SIZE_MAX, &file, err) && pt_film_file_verify(&file, err);
    if (is_sound)
        *replacement = (pt_replacement){.action = PT_KEEP, .spp = spp, .size = file.size};
    pt_buffer_free(&file);
    return is_sound || is_worthless(err);
}

/* A file's digest covers the side files that the importer found. A build that finds or decodes more
 * of them gives the same document another hash, which cannot be told from an edit of those files.
 */
static bool may_be_read_differently(const pt_checkpoint *old, const pt_frame *frame) {
    const pt_scene *scene = frame->scene->scene;
    if (pt_json_is(old->header, "hash", scene->hash) ||
        strcmp(old->provenance.fingerprint, frame->provenance.fingerprint) == 0)
        return false;
    const cJSON *files = pt_json_get(old->header, "files"), *file = NULL;
    uint32_t count = 0;
    cJSON_ArrayForEach (file, files) {
        const pt_model *now = pt_document_find_file(scene->document, file->string);
        if (!now)
            return false;
        if (strcmp(now->hash, file->valuestring) != 0)
            return true;
        count++;
    }
    return pt_document_file(scene->document, count) != NULL;
}

static bool compare(pt_replacement *replacement, const pt_checkpoint *old, const char *path,
                    const pt_frame *frame, pt_error *err) {
    pt_film_identity then, now;
    if (!pt_film_identity_of_checkpoint(&then, old, err) ||
        !pt_film_identity_of_frame(&now, frame, err))
        return false;
    if (old->spp > frame->spp && pt_film_identity_equal(&then, &now))
        return keep_if_sound(replacement, path, old->spp, err);
    if (may_be_read_differently(old, frame))
        replacement->action = PT_SET_ASIDE;
    return true;
}

bool pt_replacement_decide(pt_replacement *replacement, const pt_checkpoint_directory *directory,
                           const char *name, const pt_frame *frame, pt_error *err) {
    *replacement = (pt_replacement){.action = PT_REPLACE};
    char path[PATH_MAX];
    if (!pt_checkpoint_directory_path(directory, name, path, err))
        return false;
    pt_checkpoint old = {0};
    pt_error cause;
    bool decided = pt_checkpoint_peek(&old, path, &cause)
                       ? compare(replacement, &old, path, frame, &cause)
                       : is_worthless(&cause);
    pt_checkpoint_free(&old);
    if (decided)
        return true;
    *err = cause;
    return pt_fail_in(err, "the checkpoint that has this name, %.400s", path);
}

bool pt_replacement_set_aside(const pt_checkpoint_directory *directory, const char *name,
                              char second_name[PT_NAME_SIZE], pt_error *err) {
    snprintf(second_name, PT_NAME_SIZE, "%.240s~%08x", name, randombytes_random());
    if (pt_checkpoint_directory_link(directory, name, second_name, err))
        return true;
    second_name[0] = '\0';
    return pt_fail_in(err, "the checkpoint that has this name is from another build and cannot be "
                           "set aside; delete it, or save under another name");
}
