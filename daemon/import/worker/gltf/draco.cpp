/* Wraps Draco's C++ decoder for C. No exception leaves this file. */
#include "daemon/import/worker/gltf/draco.h"

#include <draco/compression/decode.h>

#include <cstring>

struct pt_draco_mesh {
    draco::Mesh decoded;
};

pt_draco_mesh *pt_draco_decode(const void *data, size_t size, pt_error *err) {
    try {
        auto mesh = std::make_unique<pt_draco_mesh>();
        draco::DecoderBuffer buffer;
        buffer.Init(static_cast<const char *>(data), size);
        const draco::Status status =
            draco::Decoder().DecodeBufferToGeometry(&buffer, &mesh->decoded);
        if (status.ok())
            return mesh.release();
        pt_error_set(err, PT_E_BAD_FILE, "the compressed data is damaged: %s", status.error_msg());
    } catch (const std::bad_alloc &) {
        pt_error_set(err, PT_E_OUT_OF_MEMORY, "out of host memory for a Draco mesh");
    } catch (const std::exception &exception) {
        pt_error_set(err, PT_E_BAD_FILE, "the compressed data is damaged: %s", exception.what());
    }
    return nullptr;
}

/* glTF's componentType for a Draco type, or 0 if glTF has no such type. */
static int component_type(draco::DataType type) {
    static const struct {
        draco::DataType draco;
        int gltf;
    } types[] = {{draco::DT_INT8, 5120},   {draco::DT_UINT8, 5121}, {draco::DT_INT16, 5122},
                 {draco::DT_UINT16, 5123}, {draco::DT_INT32, 5125}, {draco::DT_UINT32, 5125},
                 {draco::DT_FLOAT32, 5126}};
    for (const auto &pair : types)
        if (pair.draco == type)
            return pair.gltf;
    return 0;
}

/* A vertex's bytes, or null if they are out of range. Draco itself checks neither the map from a
 * vertex to a value, nor the value's offset in the buffer. */
static const uint8_t *find_value(const draco::PointAttribute &source, uint32_t vertex,
                                 size_t size) {
    if (!source.buffer() || (!source.is_mapping_identity() && vertex >= source.indices_map_size()))
        return nullptr;
    const auto offset =
        static_cast<size_t>(source.GetBytePos(source.mapped_index(draco::PointIndex(vertex))));
    const size_t end = source.buffer()->data_size();
    return offset <= end && size <= end - offset ? source.buffer()->data() + offset : nullptr;
}

bool pt_draco_read_attribute(const pt_draco_mesh *mesh, int id, pt_arena *arena,
                             pt_draco_attribute *attribute, pt_error *err) {
    const draco::PointAttribute *source =
        id < 0 ? nullptr : mesh->decoded.GetAttributeByUniqueId(static_cast<uint32_t>(id));
    if (!source)
        return pt_fail(err, PT_E_BAD_FILE, "the Draco data has no attribute %d", id);
    const int type = component_type(source->data_type());
    if (!type)
        return pt_fail(err, PT_E_BAD_FILE, "the Draco attribute %d has a type that glTF lacks", id);
    const uint32_t count = mesh->decoded.num_points(), components = source->num_components();
    const size_t size =
        static_cast<size_t>(draco::DataTypeLength(source->data_type())) * components;
    auto *values = static_cast<unsigned char *>(pt_arena_alloc(arena, count, size, err));
    for (uint32_t i = 0; values && i < count; i++) {
        const uint8_t *value = find_value(*source, i, size);
        if (!value)
            return pt_fail(err, PT_E_BAD_FILE, "the Draco attribute %d lacks vertex %u", id, i);
        std::memcpy(values + i * size, value, size);
    }
    attribute->values = values;
    attribute->count = count;
    attribute->components = components;
    attribute->component_type = type;
    return values != nullptr;
}

const uint32_t *pt_draco_read_triangles(const pt_draco_mesh *mesh, pt_arena *arena, uint32_t *count,
                                        pt_error *err) {
    *count = mesh->decoded.num_faces();
    auto *indices =
        static_cast<uint32_t *>(pt_arena_alloc(arena, *count, 3 * sizeof(uint32_t), err));
    for (uint32_t i = 0; indices && i < *count; i++)
        for (size_t corner = 0; corner < 3; corner++)
            indices[size_t{3} * i + corner] =
                mesh->decoded.face(draco::FaceIndex(i))[corner].value();
    return indices;
}

void pt_draco_free(pt_draco_mesh *mesh) {
    delete mesh;
}
