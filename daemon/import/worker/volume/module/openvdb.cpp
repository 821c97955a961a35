/* OpenVDB's templates are slow to compile, so this uses as few of them as it can. */
#include <openvdb/io/Stream.h>
#include <openvdb/openvdb.h>
#include <tbb/global_control.h>

#include <cstdio>
#include <istream>
#include <string>
#include <vector>

extern "C" {
#include "daemon/import/worker/volume/module/openvdb.h"
}

namespace {

struct memory_buffer : std::streambuf {
    memory_buffer(const void *data, size_t size) {
        char *start = const_cast<char *>(static_cast<const char *>(data));
        setg(start, start, start + size);
    }
};

/* A leaf's tiles are its voxels. */
template <class Iterator>
void visit_tiles(Iterator tile, int64_t side, const pt_openvdb_grid *grid,
                 pt_openvdb_value_fn *visit, void *context) {
    for (; tile; ++tile) {
        if (!grid->is_level_set && !tile.isValueOn())
            continue;
        const openvdb::Coord at = tile.getCoord();
        const int64_t corner[3] = {at.x(), at.y(), at.z()};
        visit(context, corner, side, *tile);
    }
}

template <class Node>
void visit_node(const Node &node, const pt_openvdb_grid *grid, pt_openvdb_value_fn *visit,
                void *context) {
    visit_tiles(node.cbeginValueAll(), Node::getChildDim(), grid, visit, context);
    if constexpr (Node::LEVEL > 0)
        for (auto child = node.cbeginChildOn(); child; ++child)
            visit_node(*child, grid, visit, context);
}

template <class Tree>
void visit_values(const pt_openvdb_grid *grid, pt_openvdb_value_fn *visit, void *context) {
    visit_node(static_cast<const Tree *>(grid->tree)->root(), grid, visit, context);
}

template <class Tree> void take_tree(const openvdb::TreeBase &base, pt_openvdb_grid &grid) {
    const auto &tree = static_cast<const Tree &>(base);
    grid.tree = &tree;
    grid.holds_floats = true;
    grid.visit_values = visit_values<Tree>;
    grid.background = tree.root().background();
}

pt_openvdb_grid describe(const openvdb::GridBase &source, const std::string &name) {
    pt_openvdb_grid grid = {};
    grid.name = name.c_str();
    if (source.type() == "Tree_float_5_4_3")
        take_tree<openvdb::FloatTree>(source.constBaseTree(), grid);
    else if (source.type() == "Tree_double_5_4_3")
        take_tree<openvdb::DoubleTree>(source.constBaseTree(), grid);
    grid.is_level_set = source.getGridClass() == openvdb::GRID_LEVEL_SET;
    grid.is_affine = source.transform().isLinear();
    if (!grid.is_affine)
        return grid;
    grid.voxel_size = source.voxelSize().x();
    /* OpenVDB's matrices multiply row vectors. */
    const openvdb::Mat4d matrix = source.transform().baseMap()->getAffineMap()->getMat4();
    for (int row = 0; row < 3; row++) {
        grid.translation[row] = matrix(3, row);
        for (int column = 0; column < 3; column++)
            grid.matrix[3 * row + column] = matrix(column, row);
    }
    return grid;
}

bool read(const void *data, size_t size, pt_openvdb_use_fn *use, void *context, pt_error *err) {
    /* Each thread's stack would count towards max_import_bytes. */
    const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
    openvdb::initialize();
    memory_buffer buffer(data, size);
    std::istream stream(&buffer);
    /* OpenVDB does not check that its reads succeed. */
    stream.exceptions(std::ios::failbit | std::ios::badbit);
    const openvdb::GridPtrVecPtr sources = openvdb::io::Stream(stream, false).getGrids();
    std::vector<std::string> names(sources->size());
    std::vector<pt_openvdb_grid> grids;
    for (size_t i = 0; i < sources->size(); i++) {
        names[i] = sources->at(i)->getName();
        grids.push_back(describe(*sources->at(i), names[i]));
    }
    return use(context, grids.data(), grids.size(), err);
}

bool fail(pt_error *err, pt_error_kind kind, const char *what, const char *cause) {
    err->kind = kind;
    std::snprintf(err->message, sizeof err->message, "%s%.300s", what, cause);
    return false;
}

} // namespace

bool pt_openvdb_read(const void *data, size_t size, pt_openvdb_use_fn *use, void *context,
                     pt_error *err) {
    try {
        return read(data, size, use, context, err);
    } catch (const std::bad_alloc &) {
        return fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for an OpenVDB file", "");
    } catch (const std::ios::failure &) {
        return fail(err, PT_E_BAD_FILE, "a damaged OpenVDB file: ", "it ends early");
    } catch (const std::exception &failure) {
        return fail(err, PT_E_BAD_FILE, "a damaged or unsupported OpenVDB file: ", failure.what());
    }
}
