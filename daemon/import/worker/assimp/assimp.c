/* Reads FBX and COLLADA files: applies the workarounds, has assimp parse, and converts its scene.
 */
#include "daemon/import/worker/assimp/assimp.h"

#include "base/text.h"
#include "daemon/import/worker/lines.h"

#include <assimp/commonMetaData.h>
#include <string.h>

static const struct aiMetadataEntry *find_entry(const struct aiMetadata *metadata,
                                                const char *key) {
    for (unsigned i = 0; metadata && i < metadata->mNumProperties; i++)
        if (strcmp(metadata->mKeys[i].data, key) == 0)
            return &metadata->mValues[i];
    return NULL;
}

const char *pt_assimp_text(const struct aiMetadata *metadata, const char *key) {
    const struct aiMetadataEntry *entry = find_entry(metadata, key);
    return entry && entry->mType == AI_AISTRING ? ((const struct aiString *)entry->mData)->data
                                                : "";
}

double pt_assimp_number(const struct aiMetadata *metadata, const char *key, double fallback) {
    const struct aiMetadataEntry *entry = find_entry(metadata, key);
    switch (entry ? entry->mType : AI_META_MAX) {
    case AI_INT32:
        return *(const int32_t *)entry->mData;
    case AI_FLOAT:
        return *(const float *)entry->mData;
    case AI_DOUBLE:
        return *(const double *)entry->mData;
    default:
        return fallback;
    }
}

static bool convert_scene(pt_assimp *a, pt_error *err) {
    const char *generator = pt_assimp_text(a->scene->mMetaData, AI_METADATA_SOURCE_GENERATOR);
    a->from_blender = pt_starts_with(generator, "Blender");
    a->in_watts =
        a->from_blender && strverscmp(generator + strcspn(generator, "0123456789"), "2.80") >= 0;
    if (a->scene->mNumAnimations)
        pt_reader_warn(a->reader, "its animations are left out; those of a glTF are played");
    if (!pt_assimp_read_nodes(a, err))
        return false;
    if (!pt_assimp_read_materials(a, err))
        return false;
    if (!pt_assimp_warn_of_omissions(a, err))
        return false;
    return pt_assimp_read_cameras_and_lights(a, err);
}

static void release(pt_assimp *a) {
    if (a->scene)
        a->aiReleaseImport(a->scene);
    pt_buffer_free(&a->nodes);
    pt_map_free(&a->mesh_numbers);
    pt_map_free(&a->images);
    pt_map_free(&a->hidden_ids);
    pt_buffer_free(&a->text);
}

/* Adds to assimp's refusal what the user can do about it. Returns false. */
static bool advise(const pt_assimp *a, pt_error *err) {
    if (err->kind != PT_E_BAD_FILE || !a->aiGetErrorString)
        return false;
    const pt_error cause = *err;
    return pt_bad_file(err, "%s; export it again, or export glTF in its place", cause.message);
}

static bool parse_fbx(pt_assimp *a, pt_asset *file, pt_arena *arena, pt_error *err) {
    enum { OLDEST_VERSION = 7100 };
    pt_assimp_patch_fbx(file);
    if (!pt_fbx_read(&a->fbx, file, arena, err))
        return false;
    if (a->fbx.version > 0 && a->fbx.version < OLDEST_VERSION)
        return pt_bad_file(err,
                           "it has the old format version %.1f; export it as FBX 7.1 (2011) or any "
                           "later version, or as glTF",
                           a->fbx.version / 1000);
    return pt_assimp_parse(a, file, err) || advise(a, err);
}

bool pt_read_fbx(pt_reader *reader, const pt_asset *file, pt_error *err) {
    pt_assimp a = {.reader = reader, .is_fbx = true};
    pt_asset patched = *file;
    pt_arena arena = {0};
    bool done = parse_fbx(&a, &patched, &arena, err);
    if (done)
        done = convert_scene(&a, err);
    release(&a);
    pt_arena_free(&arena);
    return done;
}

static bool parse_dae(pt_assimp *a, pt_asset *file, pt_error *err) {
    /* assimp 5.4 would read UTF-16, but the workarounds, which make it safe, cannot. */
    if (pt_is_utf16(file) || memchr(file->data, 0, PT_MIN(file->size, 4)))
        return pt_bad_file(err, PT_UTF16_ADVICE);
    if (!pt_assimp_patch_dae(a, file, err))
        return false;
    if (!pt_assimp_complete_dae(a, file, err))
        return false;
    if (pt_assimp_parse(a, file, err))
        return true;
    if (pt_assimp_patch_dae_images(file, err) && pt_assimp_parse(a, file, err))
        return true;
    return advise(a, err);
}

bool pt_read_dae(pt_reader *reader, const pt_asset *file, pt_error *err) {
    pt_assimp a = {.reader = reader};
    pt_asset patched = *file;
    bool done = parse_dae(&a, &patched, err);
    if (done)
        done = convert_scene(&a, err);
    release(&a);
    return done;
}
