#include "daemon/import/worker/usd/subdivision.h"

#ifdef PT_HAS_OPENSUBDIV

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <numeric>
#include <opensubdiv/far/primvarRefiner.h>
#include <opensubdiv/far/topologyDescriptor.h>
#include <vector>

namespace {

using namespace OpenSubdiv;

/* The two types through which OpenSubdiv blends an attribute of any width. */
class Row {
  public:
    Row(float *values, size_t width) : values_(values), width_(width) {
    }
    void Clear() const {
        std::fill_n(values_, width_, 0.0f);
    }
    void AddWithWeight(const Row &other, float weight) const {
        for (size_t i = 0; i < width_; i++)
            values_[i] += weight * other.values_[i];
    }

  private:
    float *values_;
    size_t width_;
};

class Rows {
  public:
    Rows(float *values, size_t width) : values_(values), width_(width) {
    }
    Row operator[](int index) const {
        return {values_ + static_cast<size_t>(index) * width_, width_};
    }

  private:
    float *values_;
    size_t width_;
};

template <typename T> T *allocate(pt_arena *arena, size_t count) {
    pt_error err;
    void *items = pt_arena_alloc(arena, count, sizeof(T), &err);
    if (!items)
        throw std::bad_alloc();
    return static_cast<T *>(items);
}

/* The words are in the order of the enumeration's values. */
template <typename T>
T choose(const char *word, std::initializer_list<const char *> words, T other) {
    auto found = std::find_if(words.begin(), words.end(),
                              [word](const char *known) { return std::strcmp(word, known) == 0; });
    return found == words.end() ? other : static_cast<T>(found - words.begin());
}

Far::TopologyRefiner *create_refiner(const pt_cage &cage) {
    std::vector<Far::TopologyDescriptor::FVarChannel> channels(cage.attribute_count - 1);
    for (size_t i = 0; i < channels.size(); i++) {
        channels[i].numValues = static_cast<int>(cage.attributes[i + 1].count);
        channels[i].valueIndices = cage.attributes[i + 1].indices;
    }
    Far::TopologyDescriptor topology;
    topology.numVertices = static_cast<int>(cage.attributes->count);
    topology.numFaces = static_cast<int>(cage.face_count);
    topology.numVertsPerFace = cage.face_sizes;
    topology.vertIndicesPerFace = cage.attributes->indices;
    topology.numCreases = static_cast<int>(cage.crease_count);
    topology.creaseVertexIndexPairs = cage.crease_ends;
    topology.creaseWeights = cage.crease_sharpness;
    topology.numCorners = static_cast<int>(cage.sharp_vertex_count);
    topology.cornerVertexIndices = cage.sharp_vertices;
    topology.cornerWeights = cage.vertex_sharpness;
    topology.numFVarChannels = static_cast<int>(channels.size());
    topology.fvarChannels = channels.data();

    Sdc::Options rules;
    rules.SetVtxBoundaryInterpolation(choose(cage.interpolate_boundary, {"none", "edgeOnly"},
                                             Sdc::Options::VTX_BOUNDARY_EDGE_AND_CORNER));
    rules.SetFVarLinearInterpolation(
        choose(cage.face_varying_linear_interpolation,
               {"none", "cornersOnly", "cornersPlus1", "cornersPlus2", "boundaries", "all"},
               Sdc::Options::FVAR_LINEAR_CORNERS_PLUS1));
    rules.SetTriangleSubdivision(choose(cage.triangle_subdivision_rule, {"catmullClark", "smooth"},
                                        Sdc::Options::TRI_SUB_CATMARK));
    bool is_loop = std::strcmp(cage.subdivision_scheme, "loop") == 0;
    return Far::TopologyRefinerFactory<Far::TopologyDescriptor>::Create(
        topology, {is_loop ? Sdc::SCHEME_LOOP : Sdc::SCHEME_CATMARK, rules});
}

/* `channel` is the number of a face-varying attribute, or -1 for the vertices'. */
void refine_attribute(const Far::TopologyRefiner &refiner, int channel, pt_arena *arena,
                      pt_surface_attribute &attribute) {
    Far::PrimvarRefiner blender(refiner);
    size_t width = attribute.width, count = attribute.count;
    std::vector<float> coarse(attribute.values, attribute.values + count * width), fine;
    for (int level = 1; level <= refiner.GetMaxLevel(); level++) {
        const Far::TopologyLevel &mesh = refiner.GetLevel(level);
        count = channel < 0 ? mesh.GetNumVertices() : mesh.GetNumFVarValues(channel);
        fine.resize(count * width);
        Rows from{coarse.data(), width}, to{fine.data(), width};
        if (channel < 0)
            blender.Interpolate(level, from, to);
        else
            blender.InterpolateFaceVarying(level, from, to, channel);
        coarse.swap(fine);
    }
    float *values = allocate<float>(arena, count * width);
    Rows from{coarse.data(), width}, limit{values, width};
    if (channel < 0)
        blender.Limit(from, limit);
    else
        blender.LimitFaceVarying(from, limit, channel);

    const Far::TopologyLevel &mesh = refiner.GetLevel(refiner.GetMaxLevel());
    int32_t *indices = allocate<int32_t>(arena, mesh.GetNumFaceVertices());
    attribute = {values, indices, static_cast<uint32_t>(count), attribute.width};
    for (int face = 0; face < mesh.GetNumFaces(); face++) {
        Far::ConstIndexArray rows =
            channel < 0 ? mesh.GetFaceVertices(face) : mesh.GetFaceFVarValues(face, channel);
        indices = std::copy(rows.begin(), rows.end(), indices);
    }
}

const int32_t *find_cage_faces(const Far::TopologyRefiner &refiner, pt_arena *arena) {
    int count = refiner.GetLevel(refiner.GetMaxLevel()).GetNumFaces();
    int32_t *faces = allocate<int32_t>(arena, count);
    for (int i = 0; i < count; i++) {
        int face = i;
        for (int level = refiner.GetMaxLevel(); level > 0; level--)
            face = refiner.GetLevel(level).GetFaceParentFace(face);
        faces[i] = refiner.GetLevel(0).IsFaceHole(face) ? -1 : face;
    }
    return faces;
}

/* Joins the corners on the two sides of each smooth edge, in a union-find forest. */
const int32_t *find_smoothing_groups(const Far::TopologyLevel &mesh, int face_size,
                                     pt_arena *arena) {
    int count = mesh.GetNumFaceVertices();
    int32_t *parents = allocate<int32_t>(arena, count);
    std::iota(parents, parents + count, 0);
    auto root_of = [parents](int corner) {
        while (parents[corner] != corner)
            corner = parents[corner] = parents[parents[corner]];
        return corner;
    };
    for (int edge = 0; edge < mesh.GetNumEdges(); edge++) {
        Far::ConstIndexArray faces = mesh.GetEdgeFaces(edge);
        if (faces.size() != 2 || mesh.GetEdgeSharpness(edge) >= 1)
            continue;
        for (int vertex : mesh.GetEdgeVertices(edge)) {
            int roots[2];
            for (int side = 0; side < 2; side++)
                roots[side] = root_of(faces[side] * face_size +
                                      mesh.GetFaceVertices(faces[side]).FindIndex(vertex));
            parents[roots[0]] = roots[1];
        }
    }
    for (int corner = 0; corner < count; corner++)
        parents[corner] = root_of(corner);
    return parents;
}

} // namespace

bool pt_subdivide(const pt_cage *cage, uint32_t levels, pt_arena *arena,
                  pt_refined_surface *surface, pt_error *err) try {
    /* OpenSubdiv would print its complaints, such as of a crease that is no edge. */
    Far::SetErrorCallback([](Far::ErrorType, const char *) {});
    Far::SetWarningCallback([](const char *) {});
    std::unique_ptr<Far::TopologyRefiner> refiner(create_refiner(*cage));
    if (!refiner)
        return pt_fail(err, PT_E_BAD_FILE, "OpenSubdiv refuses its faces");
    Far::TopologyRefiner::UniformOptions options(static_cast<int>(levels));
    options.fullTopologyInLastLevel = true; /* The limit surface needs it. */
    refiner->RefineUniform(options);
    for (uint32_t i = 0; i < cage->attribute_count; i++)
        refine_attribute(*refiner, static_cast<int>(i) - 1, arena, cage->attributes[i]);
    const Far::TopologyLevel &mesh = refiner->GetLevel(refiner->GetMaxLevel());
    int face_size = mesh.GetFaceVertices(0).size();
    *surface = {static_cast<uint32_t>(mesh.GetNumFaces()), static_cast<uint32_t>(face_size),
                find_cage_faces(*refiner, arena), find_smoothing_groups(mesh, face_size, arena)};
    return true;
} catch (const std::bad_alloc &) {
    return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory to subdivide a mesh");
}

#else

bool pt_subdivide(const pt_cage *, uint32_t, pt_arena *, pt_refined_surface *, pt_error *err) {
    return pt_fail(err, PT_E_BAD_FILE, "this photond was built without OpenSubdiv");
}

#endif
