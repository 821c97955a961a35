/* Converts assimp's meshes to submeshes. assimp gives polygons with a vertex for each corner, so
 * they are triangulated and welded. */
#include "daemon/import/worker/assimp/assimp.h"

#include "daemon/import/worker/polygon.h"
#include "daemon/import/worker/weld.h"

/* assimp's own triangulation fails on some concave polygons. */
static bool triangulate_faces(pt_assimp *a, const struct aiMesh *mesh, pt_buffer *indices,
                              pt_error *err) {
    pt_buffer scratch = {0};
    for (const struct aiFace *f = mesh->mFaces; f < mesh->mFaces + mesh->mNumFaces; f++) {
        if (f->mNumIndices < 3)
            pt_reader_warn(a->reader, "points and lines are left out");
        else if (!pt_append_polygon(indices, (const float *)mesh->mVertices, mesh->mNumVertices,
                                    f->mIndices, f->mNumIndices, &scratch, err)) {
            pt_buffer_free(&scratch);
            return false;
        }
    }
    pt_buffer_free(&scratch);
    return true;
}

static const float *convert_uvs(const struct aiMesh *mesh, int set, pt_arena *arena,
                                pt_error *err) {
    const struct aiVector3D *given = mesh->mTextureCoords[set];
    float *uvs = given ? pt_arena_alloc(arena, mesh->mNumVertices, 2 * sizeof *uvs, err) : NULL;
    for (size_t i = 0; uvs && i < mesh->mNumVertices; i++) {
        uvs[2 * i] = given[i].x;
        uvs[2 * i + 1] = 1 - given[i].y;
    }
    return uvs;
}

static const uint32_t *convert_colors(const struct aiMesh *mesh, pt_arena *arena, pt_error *err) {
    const struct aiColor4D *c = mesh->mColors[0];
    uint32_t *colors = c ? pt_arena_alloc(arena, mesh->mNumVertices, sizeof *colors, err) : NULL;
    for (size_t i = 0; colors && i < mesh->mNumVertices; i++)
        colors[i] = pt_pack_srgb_color((const float[]){c[i].r, c[i].g, c[i].b, c[i].a});
    return colors;
}

static bool add_submesh(pt_assimp *a, const struct aiMesh *mesh, cJSON *submeshes, pt_error *err) {
    pt_arena arena = {0};
    pt_buffer indices = {0};
    err->kind = PT_OK;
    pt_submesh submesh = {.positions = (const float *)mesh->mVertices,
                          .normals = (const float *)mesh->mNormals,
                          .uvs = convert_uvs(mesh, 0, &arena, err),
                          .second_uvs = convert_uvs(mesh, 1, &arena, err),
                          .colors = convert_colors(mesh, &arena, err),
                          .vertex_count = mesh->mNumVertices,
                          .material = mesh->mMaterialIndex};
    bool done = !err->kind;
    if (submesh.colors && pt_has_partial_alpha(submesh.colors, submesh.vertex_count))
        pt_reader_warn(a->reader, PT_VERTEX_ALPHA_WARNING);
    if (done)
        done = pt_reader_check_triangles(a->reader, mesh->mNumFaces, err);
    if (done)
        done = triangulate_faces(a, mesh, &indices, err);
    submesh.indices = PT_ITEMS(indices, uint32_t);
    submesh.triangle_count = (uint32_t)(indices.size / (3 * sizeof(uint32_t)));
    if (done)
        done = pt_weld(&submesh, &arena, err);
    if (done)
        done = pt_reader_add_submesh(a->reader, submeshes, &submesh, err);
    pt_buffer_free(&indices);
    pt_arena_free(&arena);
    return done;
}

bool pt_assimp_find_mesh(pt_assimp *a, const struct aiNode *node, uint32_t *mesh, pt_error *err) {
    *mesh = PT_NO_INDEX;
    if (!node->mNumMeshes)
        return true;
    pt_buffer key = {0};
    for (unsigned i = 0; i < node->mNumMeshes; i++)
        pt_buffer_printf(&key, "%u ", node->mMeshes[i]);
    bool done = pt_buffer_check(&key, err);
    if (done)
        *mesh = pt_map_get(&a->mesh_numbers, key.data);
    if (done && *mesh == PT_MAP_MISSING) {
        *mesh = a->mesh_count++;
        cJSON *submeshes = pt_reader_add_mesh(a->reader);
        done = pt_map_put(&a->mesh_numbers, key.data, *mesh, err);
        for (unsigned i = 0; done && i < node->mNumMeshes; i++)
            done = add_submesh(a, a->scene->mMeshes[node->mMeshes[i]], submeshes, err);
    }
    pt_buffer_free(&key);
    return done;
}
