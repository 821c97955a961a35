/* Finds the grid to load in a NanoVDB file. A file is a series of segments, each with a header, a
 * record and a name for each of its grids, and then the grids; or it is a series of bare grids. */
#include "daemon/import/worker/volume/nanovdb.h"

#include "daemon/import/worker/reader.h"
#include "daemon/import/worker/volume/grid_choice.h"

#include <stdlib.h>
#include <zlib.h>

enum { LAYOUT_VERSION = 32 };
enum { HEADER_VERSION = 8, HEADER_GRID_COUNT = 12, HEADER_CODEC = 14, HEADER_SIZE = 16 };
enum { RECORD_STORED_SIZE = 8, RECORD_TYPE = 32, RECORD_NAME_SIZE = 136, RECORD_SIZE = 176 };
enum { CODEC_NONE, CODEC_ZIP, CODEC_BLOSC };

typedef struct {
    const unsigned char *at;
    size_t left;
} cursor;

typedef struct {
    const unsigned char *data;
    uint64_t stored_size, size; /* In the file, and once decompressed. */
    uint32_t type, codec;
    const unsigned char *name;
    size_t name_size; /* Room for the name and its zero byte. */
} stored_grid;

/* What the scan of a file has found so far. */
typedef struct {
    stored_grid best;
    pt_grid_choice choice;
} findings;

/* Consumes `size` bytes and returns them, or NULL if the file is too short. */
static const unsigned char *take(cursor *c, uint64_t size) {
    if (size > c->left)
        return NULL;
    c->at += size;
    c->left -= size;
    return c->at - size;
}

static uint32_t major_version(const unsigned char *version) {
    return PT_READ_AS(uint32_t, version) >> 21;
}

static bool check_version(const unsigned char *start, size_t offset, pt_error *err) {
    if (memcmp(start, "NanoVDB", strlen("NanoVDB")) != 0)
        return pt_damaged_nanovdb(err, "what follows a grid is not another");
    return major_version(start + offset) == LAYOUT_VERSION ||
           pt_bad_file(err, "NanoVDB version %u is not supported, only %d",
                       major_version(start + offset), LAYOUT_VERSION);
}

static void consider_grid(findings *found, const stored_grid *grid) {
    char name[256] = "";
    memcpy(name, grid->name, PT_MIN(grid->name_size, sizeof name - 1));
    if (pt_grid_choice_offer(&found->choice, name, pt_nanovdb_holds_floats(grid->type)))
        found->best = *grid;
}

static bool take_record(cursor *c, stored_grid *grid) {
    const unsigned char *record = take(c, RECORD_SIZE);
    uint32_t name_size = record ? PT_READ_AS(uint32_t, record + RECORD_NAME_SIZE) : 0;
    const unsigned char *name = record ? take(c, name_size) : NULL;
    if (!name)
        return false;
    grid->size = PT_READ_AS(uint64_t, record);
    grid->stored_size = PT_READ_AS(uint64_t, record + RECORD_STORED_SIZE);
    grid->type = PT_READ_AS(uint32_t, record + RECORD_TYPE);
    grid->name = name;
    grid->name_size = name_size;
    return true;
}

static bool scan_segment(cursor *c, findings *found, pt_error *err) {
    const unsigned char *header = take(c, HEADER_SIZE);
    if (!header)
        return pt_damaged_nanovdb(err, "it ends early");
    if (!check_version(header, HEADER_VERSION, err))
        return false;
    uint32_t count = PT_READ_AS(uint16_t, header + HEADER_GRID_COUNT);
    stored_grid grid = {.codec = PT_READ_AS(uint16_t, header + HEADER_CODEC)};
    cursor records = *c;
    for (uint32_t i = 0; i < count; i++)
        if (!take_record(c, &grid))
            return pt_damaged_nanovdb(err, "it ends early");
    for (uint32_t i = 0; i < count; i++) {
        grid.data = take_record(&records, &grid) ? take(c, grid.stored_size) : NULL;
        if (!grid.data)
            return pt_damaged_nanovdb(err, "it ends early");
        consider_grid(found, &grid);
    }
    return true;
}

static bool scan_bare_grid(cursor *c, findings *found, pt_error *err) {
    if (c->left < PNANOVDB_GRID_SIZE)
        return pt_damaged_nanovdb(err, "it ends early");
    if (!check_version(c->at, PNANOVDB_GRID_OFF_VERSION, err))
        return false;
    uint64_t size = PT_READ_AS(uint64_t, c->at + PNANOVDB_GRID_OFF_GRID_SIZE);
    stored_grid grid = {.data = c->at,
                        .stored_size = size,
                        .size = size,
                        .type = PT_READ_AS(uint32_t, c->at + PNANOVDB_GRID_OFF_GRID_TYPE),
                        .codec = CODEC_NONE,
                        .name = c->at + PNANOVDB_GRID_OFF_GRID_NAME,
                        .name_size = 256};
    if (size < PNANOVDB_GRID_SIZE || !take(c, size))
        return pt_damaged_nanovdb(err, "it ends early");
    consider_grid(found, &grid);
    return true;
}

/* Newer signatures end in 1 for a grid and 2 for a segment. Older ones end in 0 for both. */
static bool is_bare_grid(const cursor *c) {
    if (c->left < PNANOVDB_GRID_SIZE)
        return false;
    return c->at[7] == '1' ||
           (c->at[7] == '0' && major_version(c->at + HEADER_VERSION) != LAYOUT_VERSION &&
            major_version(c->at + PNANOVDB_GRID_OFF_VERSION) == LAYOUT_VERSION);
}

/* The zlib stream comes after its own length. */
static bool decode_zipped(pt_decoding *d, const stored_grid *grid, pt_error *err) {
    enum { LENGTH_SIZE = 8, BEST_DEFLATE_RATIO = 1032 };
    if (grid->stored_size < LENGTH_SIZE || grid->size / BEST_DEFLATE_RATIO > grid->stored_size)
        return pt_damaged_nanovdb(err, "a grid's size is wrong");
    unsigned char *plain = pt_alloc(grid->size, 1, err);
    if (!plain)
        return false;
    uLongf size = grid->size;
    bool decoded =
        uncompress(plain, &size, grid->data + LENGTH_SIZE, grid->stored_size - LENGTH_SIZE) == Z_OK
            ? pt_decode_nanovdb_grid(d, plain, size, err)
            : pt_damaged_nanovdb(err, "a grid cannot be unzipped");
    free(plain);
    return decoded;
}

bool pt_decode_nanovdb(pt_decoding *d, pt_error *err) {
    findings found = {.choice.file = d};
    for (cursor c = {.at = d->data, .left = d->size}; c.left;) {
        if ((is_bare_grid(&c) ? scan_bare_grid : scan_segment)(&c, &found, err))
            continue;
        if (!found.choice.is_settled)
            return false;
        err->kind = PT_OK; /* Damage after the wanted grid does not change the picture. */
        break;
    }
    if (!pt_grid_choice_finish(&found.choice, "NanoVDB", err))
        return false;
    const stored_grid grid = found.best;
    if (grid.codec == CODEC_NONE)
        return pt_decode_nanovdb_grid(d, grid.data, grid.stored_size, err);
    if (grid.codec == CODEC_ZIP)
        return decode_zipped(d, &grid, err);
    if (grid.codec == CODEC_BLOSC)
        return pt_bad_file(err, "NanoVDB with BLOSC compression is not supported; convert it with: "
                                "nanovdb_convert in.nvdb plain.vdb && "
                                "nanovdb_convert --zip plain.vdb out.nvdb");
    return pt_damaged_nanovdb(err, "its codec is unknown");
}
