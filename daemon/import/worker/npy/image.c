/* Reads an NPY file of shape (h, w), or (h, w, c) with 1, 3 or 4 channels, as an image. Floats give
 * the texels that an EXR would, and integers those that a PNG would. */
#include "base/parallel.h"
#include "daemon/import/worker/npy/npy.h"
#include "daemon/import/worker/reader.h"

typedef struct {
    pt_npy npy;
    size_t channels;
    pt_decoding *file;
} conversion;

static bool is_uint16(const pt_npy *npy) {
    return npy->type == 'u' && npy->item_size == 2;
}

/* NumPy makes int64 of a list of whole numbers, so the types that no PNG has are taken as bytes. A
 * value outside a byte's range shows that the array has some other scale, which cannot be known. */
static bool check_byte_range(const pt_npy *npy, pt_error *err) {
    for (size_t first = 0; first < npy->count; first += PT_NPY_BLOCK) {
        double values[PT_NPY_BLOCK];
        size_t count = PT_MIN(npy->count - first, PT_NPY_BLOCK);
        pt_npy_read(npy, first, count, values);
        for (size_t i = 0; i < count; i++)
            if (values[i] < 0 || values[i] > 255)
                return pt_bad_file(err,
                                   "it has %s, and an NPY picture of %sint%zu must hold 0 to 255; "
                                   "save it as uint16 or as floats",
                                   pt_npy_item_text(npy, first + i).text,
                                   npy->type == 'u' ? "u" : "", 8 * npy->item_size);
    }
    return true;
}

static uint8_t to_byte(const pt_npy *npy, double value) {
    return npy->type == 'b' && value ? 255 : (uint8_t)value;
}

static void store_texel(const conversion *c, size_t pixel, const double *values) {
    size_t step = c->channels > 1; /* One channel is grey. */
    bool has_alpha = c->channels == 4;
    pt_decoding *d = c->file;
    if (d->result.floats) {
        float *texel = (float *)d->texels + 4 * pixel;
        for (size_t i = 0; i < 3; i++)
            texel[i] = pt_decoding_clamp(d, values[i * step]);
        texel[3] = has_alpha ? PT_MIN(pt_decoding_clamp(d, values[3]), 1) : 1;
    } else if (d->result.shorts) {
        uint16_t *texel = (uint16_t *)d->texels + 4 * pixel;
        for (size_t i = 0; i < 3; i++)
            texel[i] = (uint16_t)values[i * step];
        texel[3] = has_alpha ? (uint16_t)values[3] : UINT16_MAX;
    } else {
        uint8_t *texel = (uint8_t *)d->texels + 4 * pixel;
        for (size_t i = 0; i < 3; i++)
            texel[i] = to_byte(&c->npy, values[i * step]);
        texel[3] = has_alpha ? to_byte(&c->npy, values[3]) : 255;
    }
}

static void convert_pixels(void *context, size_t begin, size_t end) {
    enum { BLOCK_PIXELS = PT_NPY_BLOCK / 4 };
    const conversion *c = context;
    for (size_t first = begin; first < end; first += BLOCK_PIXELS) {
        double values[PT_NPY_BLOCK];
        size_t count = PT_MIN(end - first, BLOCK_PIXELS);
        pt_npy_read(&c->npy, first * c->channels, count * c->channels, values);
        for (size_t i = 0; i < count; i++)
            store_texel(c, first + i, values + i * c->channels);
    }
}

bool pt_decode_npy_image(pt_decoding *d, pt_error *err) {
    enum { PIXELS_PER_TASK = 1 << 17 };
    conversion c = {.file = d};
    const pt_npy *npy = &c.npy;
    if (!pt_npy_parse(d->data, d->size, &c.npy, err))
        return false;
    c.channels = npy->rank == 2 ? 1 : npy->rank == 3 ? npy->shape[2] : 0;
    if (c.channels != 1 && c.channels != 3 && c.channels != 4)
        return pt_bad_file(
            err, "an NPY picture must have the shape (h, w), (h, w, 3) or (h, w, 4), not %s%s",
            pt_npy_shape_text(npy).text,
            npy->rank == 3 ? "; is it a grid, or are its channels first?" : "");
    d->result.floats = npy->type == 'f';
    d->result.shorts = is_uint16(npy);
    if (!pt_decoding_allocate(d, npy->shape[1], npy->shape[0], 1, err))
        return false;
    bool may_exceed_byte = npy->type == 'i' || (npy->type == 'u' && npy->item_size > 2);
    if (may_exceed_byte && !check_byte_range(npy, err))
        return false;
    pt_parallel_for(npy->count / c.channels, PIXELS_PER_TASK, convert_pixels, &c);
    return true;
}
