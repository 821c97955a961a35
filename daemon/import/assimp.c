/* FBX and COLLADA files. */
#include "daemon/import/assimp.h"

#include "base/text.h"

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

static bool read_scene(pt_reader *reader, const pt_asset *file, bool is_fbx, pt_error *err) {
    pt_assimp a = {.reader = reader, .is_fbx = is_fbx};
    if (!pt_assimp_parse(&a, file, err))
        return false;
    a.from_blender =
        pt_starts_with(pt_assimp_text(a.scene->mMetaData, AI_METADATA_SOURCE_GENERATOR), "Blender");
    if (a.scene->mNumAnimations)
        pt_reader_warn(reader, "its animations are left out; those of a glTF are played");
    bool done = pt_assimp_read_materials(&a, err) && pt_assimp_read_nodes(&a, err) &&
                pt_assimp_read_cameras_and_lights(&a, err);
    a.aiReleaseImport(a.scene);
    pt_buffer_free(&a.nodes);
    pt_map_free(&a.mesh_numbers);
    pt_map_free(&a.pictures);
    return done;
}

bool pt_read_fbx(pt_reader *reader, const pt_asset *file, pt_error *err) {
    size_t mark = pt_bom_length(file->data, file->size);
    return read_scene(reader, &(pt_asset){file->path, file->data + mark, file->size - mark}, true,
                      err);
}

bool pt_read_dae(pt_reader *reader, const pt_asset *file, pt_error *err) {
    return read_scene(reader, file, false, err);
}
