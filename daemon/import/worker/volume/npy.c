/* A grid from NumPy's format, versions 1 to 3. */
#include "daemon/import/worker/image/image.h"

#include "base/parallel.h"
#include "base/text.h"
#include "daemon/import/worker/reader.h"

#include <Imath/half.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const unsigned char *items;
    char type; /* NumPy's letter: b, f, i or u. */
    size_t item_size;
    bool big_endian, fortran_order;
    uint64_t shape[3];
    float *voxels;
} array;

/* What follows the key in the text of a Python dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_type(array *a, const char *text, pt_error *err) {
    static const char known[][3] = {"b1", "f2", "f4", "f8", "i1", "i2",
                                    "i4", "i8", "u1", "u2", "u4", "u8"};
    bool is_plain = strcspn(text, "'\"") == 3 && strchr("<>|=", text[0]);
    for (size_t i = 0; is_plain && i < PT_COUNT(known); i++) {
        if (!pt_starts_with(text + 1, known[i]))
            continue;
        a->big_endian = text[0] == '>';
        a->type = text[1];
        a->item_size = (size_t)(text[2] - '0');
        return true;
    }
    return pt_bad_file(err, "an NPY grid must hold booleans, integers or floats of up to 64 bits");
}

static bool read_shape(array *a, const char *text, pt_error *err) {
    uint64_t sides[4] = {0, 0, 0, 1};
    size_t count = 0;
    const char *at = text + (*text == '(');
    for (char *end = NULL; count < PT_COUNT(sides) && isdigit((unsigned char)*at); count++) {
        sides[count] = strtoull(at, &end, 10);
        at = end + strspn(end, "L, ");
    }
    if (*at != ')' || count < 3 || sides[3] != 1)
        return pt_bad_file(err, "an NPY grid must have the shape (z, y, x), not (%.*s)",
                           (int)strspn(text + (*text == '('), "0123456789, "),
                           text + (*text == '('));
    memcpy(a->shape, sides, sizeof a->shape);
    return true;
}

static bool read_header(const pt_decoding *d, array *a, pt_error *err) {
    enum { VERSION = 6, LENGTH = 8, SHORTEST = 12 };
    if (d->size < SHORTEST)
        return pt_bad_file(err, "a damaged NPY: it ends early");
    if (d->data[VERSION] < 1 || d->data[VERSION] > 3)
        return pt_bad_file(err, "NPY version %d is not supported", d->data[VERSION]);
    size_t start = d->data[VERSION] == 1 ? LENGTH + 2 : LENGTH + 4;
    uint32_t length = 0;
    memcpy(&length, d->data + LENGTH, start - LENGTH);
    if (length > d->size - start)
        return pt_bad_file(err, "a damaged NPY: it ends early");
    char header[1024] = "";
    memcpy(header, d->data + start, PT_MIN(length, sizeof header - 1));
    a->items = d->data + start + length;
    a->fortran_order = pt_starts_with(value_of(header, "fortran_order"), "True");
    return read_type(a, value_of(header, "descr"), err) &&
           read_shape(a, value_of(header, "shape"), err);
}

static uint64_t bits_at(const array *a, size_t index) {
    const unsigned char *item = a->items + index * a->item_size;
    uint64_t bits = 0;
    for (size_t i = 0; i < a->item_size; i++)
        bits = bits << 8 | item[a->big_endian ? i : a->item_size - 1 - i];
    return bits;
}

static double float_from(uint64_t bits, size_t size) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } value = {bits};
    return size == 2 ? imath_half_to_float((uint16_t)bits) : size == 4 ? value.narrow : value.wide;
}

static float amount_at(const array *a, size_t index) {
    uint64_t bits = bits_at(a, index);
    if (a->type == 'f')
        return pt_usable_amount(float_from(bits, a->item_size));
    if (a->type == 'u' && a->item_size <= 2)
        return (float)bits / (a->item_size == 1 ? 255.0f : 65535.0f);
    unsigned char highest = a->items[index * a->item_size + (a->big_endian ? 0 : a->item_size - 1)];
    return a->type == 'i' && highest >= 0x80 ? 0 : (float)bits;
}

static void convert_slices(void *context, size_t begin, size_t end) {
    const array *a = context;
    size_t depth = a->shape[0], height = a->shape[1], width = a->shape[2];
    size_t index = begin * height * width;
    for (size_t z = begin; z < end; z++)
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0; x < width; x++, index++)
                a->voxels[index] =
                    amount_at(a, a->fortran_order ? (x * height + y) * depth + z : index);
}

bool pt_decode_npy(pt_decoding *d, pt_error *err) {
    array a = {0};
    if (!read_header(d, &a, err) ||
        !pt_decoding_make_room(d, a.shape[2], a.shape[1], a.shape[0], err))
        return false;
    if (a.shape[0] * a.shape[1] * a.shape[2] * a.item_size > (size_t)(d->data + d->size - a.items))
        return pt_bad_file(err, "a damaged NPY: it ends early");
    a.voxels = d->texels;
    pt_parallel_for(a.shape[0], 8, convert_slices, &a);
    return true;
}
