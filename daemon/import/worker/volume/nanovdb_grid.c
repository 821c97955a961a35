/* Turns a sparse NanoVDB tree into a dense grid. The tree is walked twice, since the bounds that a
 * file states are optional. */
#include "daemon/import/worker/volume/nanovdb.h"

#include "daemon/import/worker/reader.h"
#include "daemon/import/worker/volume/dense_grid.h"

/* Each level's side in voxels, as a power of 2. */
enum { LEAF_BITS = 3, LOWER_BITS = 7, UPPER_BITS = 12 };

/* The layout of the internal nodes of one level. */
typedef struct {
    uint32_t bits, child_bits;              /* A node's side and a child's, as powers of 2. */
    uint32_t value_mask, child_mask, table; /* Byte offsets in a node. */
    uint32_t size;
} level;

typedef struct {
    const unsigned char *grid;
    size_t size;
    /* The bytes that the walk may still read. Without this budget, a file in which many parents
     * share one node could make a walk all but endless. */
    size_t unvisited;
    uint32_t type;
    const pnanovdb_grid_type_constants_t *layout;
    level upper, lower;
    pt_dense_grid dense;
} walk;

bool pt_nanovdb_holds_floats(uint32_t type) {
    return type == PNANOVDB_GRID_TYPE_FLOAT || type == PNANOVDB_GRID_TYPE_DOUBLE ||
           (type >= PNANOVDB_GRID_TYPE_FP4 && type <= PNANOVDB_GRID_TYPE_FPN);
}

/* Returns the bytes at an offset; or NULL if they are not all in the grid, or exceed the walk's
 * budget. */
static const unsigned char *visit(walk *w, uint64_t offset, uint64_t size) {
    if (offset > w->size || size > w->size - offset || size > w->unvisited)
        return NULL;
    w->unvisited -= size;
    return w->grid + offset;
}

static bool bit_at(const unsigned char *mask, uint32_t index) {
    return mask[index / 8] >> index % 8 & 1;
}

static double unquantized_value(const walk *w, const unsigned char *at) {
    return w->type == PNANOVDB_GRID_TYPE_DOUBLE ? PT_READ_AS(double, at) : PT_READ_AS(float, at);
}

/* The lowest voxel of the entry at `index` in a node's table, where z runs fastest. */
static void entry_corner(const int64_t corner[3], uint32_t index, uint32_t bits,
                         uint32_t child_bits, int64_t entry[3]) {
    uint32_t axis_bits = bits - child_bits;
    for (int axis = 2; axis >= 0; axis--, index >>= axis_bits)
        entry[axis] = corner[axis] + ((index & ((1u << axis_bits) - 1)) << child_bits);
}

/* The bits of each of a leaf's quantized values; 0 if the values are not quantized. */
static uint32_t code_bits(const walk *w, const unsigned char *leaf) {
    if (w->type == PNANOVDB_GRID_TYPE_FPN)
        return 1u << (leaf[PNANOVDB_LEAF_OFF_BBOX_DIF_AND_FLAGS + 3] >> 5);
    return w->type >= PNANOVDB_GRID_TYPE_FP4 ? 4u << (w->type - PNANOVDB_GRID_TYPE_FP4) : 0;
}

static float quantized_value(const unsigned char *table, uint32_t bits, uint32_t index) {
    const unsigned char *at = table + index * bits / 8;
    uint32_t code =
        bits == 16 ? PT_READ_AS(uint16_t, at) : *at >> index * bits % 8 & ((1u << bits) - 1);
    return (float)code * PT_READ_AS(float, table - PNANOVDB_LEAF_TABLE_NEG_OFF_QUANTUM) +
           PT_READ_AS(float, table - PNANOVDB_LEAF_TABLE_NEG_OFF_MINIMUM);
}

static bool walk_leaf(walk *w, uint64_t offset, const int64_t corner[3]) {
    const unsigned char *leaf = visit(w, offset, w->layout->leaf_off_table);
    if (!leaf)
        return false;
    uint32_t bits = code_bits(w, leaf), stride = bits ? bits : w->layout->value_stride_bits;
    const unsigned char *table =
        visit(w, offset + w->layout->leaf_off_table, PNANOVDB_LEAF_TABLE_COUNT / 8 * stride);
    if (!table || bits > 16)
        return false;
    for (uint32_t i = 0; i < PNANOVDB_LEAF_TABLE_COUNT; i++) {
        if (!bit_at(leaf + PNANOVDB_LEAF_OFF_VALUE_MASK, i))
            continue;
        int64_t voxel[3];
        entry_corner(corner, i, LEAF_BITS, 0, voxel);
        pt_dense_grid_add(&w->dense, voxel, 1,
                          bits ? quantized_value(table, bits, i)
                               : unquantized_value(w, table + i * stride / 8));
    }
    return true;
}

/* A child's offset counts from its parent, and may be negative. */
static bool walk_node(walk *w, const level *l, uint64_t offset, const int64_t corner[3]) {
    const unsigned char *node = visit(w, offset, l->size);
    bool valid = node;
    for (uint32_t i = 0; valid && i < 1u << 3 * (l->bits - l->child_bits); i++) {
        const unsigned char *entry = node + l->table + i * w->layout->table_stride;
        int64_t place[3];
        entry_corner(corner, i, l->bits, l->child_bits, place);
        if (bit_at(node + l->child_mask, i)) {
            uint64_t child = offset + PT_READ_AS(uint64_t, entry);
            valid =
                l == &w->upper ? walk_node(w, &w->lower, child, place) : walk_leaf(w, child, place);
        } else if (bit_at(node + l->value_mask, i)) {
            pt_dense_grid_add(&w->dense, place, 1 << l->child_bits, unquantized_value(w, entry));
        }
    }
    return valid;
}

static bool walk_root_tile(walk *w, uint64_t root, const unsigned char *tile) {
    enum { KEY_BITS = 21 };
    uint64_t key = PT_READ_AS(uint64_t, tile + PNANOVDB_ROOT_TILE_OFF_KEY);
    uint64_t child = PT_READ_AS(uint64_t, tile + PNANOVDB_ROOT_TILE_OFF_CHILD);
    int64_t corner[3];
    for (int axis = 2; axis >= 0; axis--, key >>= KEY_BITS)
        corner[axis] = (int32_t)(uint32_t)(key << UPPER_BITS);
    if (child)
        return walk_node(w, &w->upper, root + child, corner);
    if (PT_READ_AS(uint32_t, tile + PNANOVDB_ROOT_TILE_OFF_STATE))
        pt_dense_grid_add(&w->dense, corner, 1 << UPPER_BITS,
                          unquantized_value(w, tile + w->layout->root_tile_off_value));
    return true;
}

static bool walk_tree(walk *w) {
    w->unvisited = w->size;
    uint64_t offset =
        PNANOVDB_GRID_SIZE +
        PT_READ_AS(uint64_t, w->grid + PNANOVDB_GRID_SIZE + PNANOVDB_TREE_OFF_NODE_OFFSET_ROOT);
    const unsigned char *root = visit(w, offset, w->layout->root_size);
    if (!root)
        return false;
    if (unquantized_value(w, root + w->layout->root_off_background) > 0)
        pt_decoding_omit(w->dense.file, PT_OMITS_BACKGROUND);
    uint64_t count = PT_READ_AS(uint32_t, root + PNANOVDB_ROOT_OFF_TABLE_SIZE);
    const unsigned char *tiles =
        visit(w, offset + w->layout->root_size, count * w->layout->root_tile_size);
    bool valid = tiles;
    for (uint64_t i = 0; valid && i < count; i++)
        valid = walk_root_tile(w, offset, tiles + i * w->layout->root_tile_size);
    return valid;
}

static walk start_walk(pt_decoding *d, const unsigned char *grid, size_t size, uint32_t type) {
    const pnanovdb_grid_type_constants_t *layout = &pnanovdb_grid_type_constants[type];
    return (walk){.grid = grid,
                  .size = size,
                  .type = type,
                  .layout = layout,
                  .upper = {.bits = UPPER_BITS,
                            .child_bits = LOWER_BITS,
                            .value_mask = PNANOVDB_UPPER_OFF_VALUE_MASK,
                            .child_mask = PNANOVDB_UPPER_OFF_CHILD_MASK,
                            .table = layout->upper_off_table,
                            .size = layout->upper_size},
                  .lower = {.bits = LOWER_BITS,
                            .child_bits = LEAF_BITS,
                            .value_mask = PNANOVDB_LOWER_OFF_VALUE_MASK,
                            .child_mask = PNANOVDB_LOWER_OFF_CHILD_MASK,
                            .table = layout->lower_off_table,
                            .size = layout->lower_size},
                  .dense = pt_dense_grid_start(d)};
}

bool pt_decode_nanovdb_grid(pt_decoding *d, const unsigned char *grid, size_t size, pt_error *err) {
    if (size < PNANOVDB_GRID_SIZE + PNANOVDB_TREE_SIZE)
        return pt_damaged_nanovdb(err, "a grid ends early");
    uint32_t type = PT_READ_AS(uint32_t, grid + PNANOVDB_GRID_OFF_GRID_TYPE);
    if (!pt_nanovdb_holds_floats(type))
        return pt_damaged_nanovdb(err, "a grid is not of the type that is listed for it");
    if (PT_READ_AS(uint32_t, grid + PNANOVDB_GRID_OFF_GRID_CLASS) == PNANOVDB_GRID_CLASS_LEVEL_SET)
        return pt_bad_file(
            err, "the grid is a level set, which holds distances; convert it to a fog volume");
    walk w = start_walk(d, grid, size, type);
    if (!walk_tree(&w))
        return pt_damaged_nanovdb(err, "a node does not fit in its grid");
    double matrix[9], translation[3];
    memcpy(matrix, grid + PNANOVDB_GRID_OFF_MAP + PNANOVDB_MAP_OFF_MATD, sizeof matrix);
    memcpy(translation, grid + PNANOVDB_GRID_OFF_MAP + PNANOVDB_MAP_OFF_VECD, sizeof translation);
    if (!pt_dense_grid_place(&w.dense, matrix, translation))
        return pt_damaged_nanovdb(err, "a grid's transform is flat or not finite");
    return pt_dense_grid_allocate(&w.dense, err) && walk_tree(&w);
}
