/* Decodes images, grids and colour tables, in the child process. Any thread may call these. */
#pragma once

#include "daemon/import/model.h"

#include <float.h>

typedef enum {
    PT_DECODE_IMAGE,  /* Whatever the file holds, with an NPY taken as an image. */
    PT_DECODE_GRID,   /* Whatever the file holds, with an NPY taken as a grid. */
    PT_DECODE_TEXTURE /* A model's texture, or a tile: grids and colour tables are refused. */
} pt_decode_purpose;

/* What a file may hold that changes the picture and is not honoured, each with its warning. */
#define PT_OMISSIONS(X)                                                                            \
    X(PRIMARIES, "its primaries or gamma are not those of linear Rec. 709, and are ignored")       \
    X(CHROMATICITIES, "its chromaticities describe no colour space, and are ignored")              \
    X(ORIENTATION, "its Exif orientation is ignored; save it with its pixels upright")             \
    X(FRAMES, "only the first of its frames or pages is read")                                     \
    X(DAMAGE, "some of its data is damaged, so part of it may be wrong")                           \
    X(EXPOSURE, "an EXPOSURE or COLORCORR that is not a positive number is ignored")               \
    X(DISPLAY_WINDOW, "its display window is ignored: the picture is its data window")             \
    X(CUBE_MAP,                                                                                    \
      "it is an OpenEXR cube map, whose layout is not read; convert it with exrenvmap -l")         \
    X(NEGATIVE, "its negative values become 0")                                                    \
    X(NOT_A_NUMBER, "its values that are not numbers become 0")                                    \
    X(OTHER_GRIDS,                                                                                 \
      "it has no grid named \"density\", so the first of its grids of floats is read")             \
    X(SHADING_GRIDS, "its grids of temperature, flame or colour are left out")                     \
    X(BACKGROUND, "its background value is ignored: inactive voxels are empty")

#define PT_OMISSION_CONSTANT(name, warning) PT_OMITS_##name,
typedef enum { PT_OMISSIONS(PT_OMISSION_CONSTANT) PT_OMISSION_COUNT } pt_omission;

/* The decoding of one file. */
typedef struct {
    /* The input. */
    const unsigned char *data;
    size_t size;
    uint64_t max_pixels;
    pt_decode_purpose purpose;
    const char *grid_name; /* Which grid of a VDB file to read, or NULL. */

    /* The output, which starts zeroed. */
    pt_image_data result; /* Its `texels` member is not set. */
    void *texels;         /* Release these with free, even after a failure. */
    uint32_t omissions;   /* A bit for each pt_omission. */
    bool is_new_kind;     /* Whether photond 0.1.0 could not decode the file: see pt_model. */
} pt_decoding;

/* Recognises the format by the file's first bytes, and not by its name. */
bool pt_decode_image(pt_decoding *d, pt_error *err);
/* The size of the decoded texels in bytes. */
size_t pt_decoded_size(const pt_decoding *d);

/* For the decoders: checks the size against the limits, records it, and allocates zeroed texels for
 * the `kind`, `floats` and `shorts` of d->result. */
bool pt_decoding_allocate(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                          pt_error *err);

/* The same without allocating, for a library that allocates the texels itself. */
bool pt_decoding_set_size(pt_decoding *d, uint64_t width, uint64_t height, uint64_t depth,
                          pt_error *err);

/* Records an omission. Several threads may do so for one file. */
static inline void pt_decoding_omit(pt_decoding *d, pt_omission omission) {
    if (!(__atomic_load_n(&d->omissions, __ATOMIC_RELAXED) >> omission & 1))
        __atomic_fetch_or(&d->omissions, 1u << omission, __ATOMIC_RELAXED);
}

/* The nearest float that is finite and not negative; 0 for a NaN. Resampling and lossy compression
 * leave values just below 0 in ordinary files, so those are no omission. */
static inline float pt_decoding_clamp(pt_decoding *d, double value) {
    if (!(value >= -0.01))
        pt_decoding_omit(d, value < 0 ? PT_OMITS_NEGATIVE : PT_OMITS_NOT_A_NUMBER);
    return value > FLT_MAX ? FLT_MAX : value > 0 ? (float)value : 0;
}

/* ---- texels.c: steps that several decoders take on an image's decoded texels ---- */

/* Clamps float texels: colours by pt_decoding_clamp, and alpha to at most 1 as well. */
void pt_texels_clamp(pt_decoding *d);
/* For a file whose colours are multiplied by alpha. Integer texels are divided by alpha. Float
 * texels are marked as premultiplied instead, since an environment needs them as they are. */
void pt_texels_unpremultiply(pt_decoding *d);
/* Makes 8-bit texels of 16-bit ones if that loses nothing. */
void pt_texels_narrow(pt_decoding *d);

/* How a file's rows lie in the upright image. The flips apply after the transposition. */
typedef struct {
    bool transposed; /* The file's rows are the image's columns. */
    bool right_to_left, bottom_to_top;
} pt_orientation;

bool pt_texels_make_upright(pt_decoding *d, pt_orientation orientation, pt_error *err);

/* ---- metadata.c: these record in `d` if the metadata would change the picture ---- */

void pt_check_icc_profile(pt_decoding *d, const unsigned char *profile, size_t size);
/* The data starts with a TIFF header, or with "Exif" and two zero bytes before that. */
void pt_check_exif(pt_decoding *d, const unsigned char *exif, size_t size);
/* Takes CIE x and y of red, green, blue and white. Rec. 709 shares its primaries with sRGB. */
bool pt_are_rec709_primaries(const double xy[8]);

/* The decoders, which pt_decode_image chooses among. */
bool pt_decode_png(pt_decoding *d, pt_error *err);
bool pt_decode_jpeg(pt_decoding *d, pt_error *err);
bool pt_decode_webp(pt_decoding *d, pt_error *err);
bool pt_decode_bmp(pt_decoding *d, pt_error *err);
bool pt_decode_tga(pt_decoding *d, pt_error *err);
bool pt_decode_tiff(pt_decoding *d, pt_error *err);
bool pt_decode_hdr(pt_decoding *d, pt_error *err);
bool pt_decode_exr(pt_decoding *d, pt_error *err);
bool pt_decode_npy_image(pt_decoding *d, pt_error *err);
bool pt_decode_npy_grid(pt_decoding *d, pt_error *err);
bool pt_decode_nanovdb(pt_decoding *d, pt_error *err);
bool pt_decode_openvdb(pt_decoding *d, pt_error *err);
bool pt_decode_cube(pt_decoding *d, pt_error *err);
/* A .cube file has no signature, so this looks for a keyword after the comments. */
bool pt_looks_like_cube(const pt_decoding *d);
/* Nor has a TGA, so this checks that the fields of its header have values that TGA allows. */
bool pt_looks_like_tga(const pt_decoding *d);
