/* An NPY file is a signature, a version, the length of a header, the header, which is the text of a
 * Python dictionary with the keys descr, fortran_order and shape, and then the raw items. */
#include "daemon/import/worker/npy/npy.h"

#include "base/text.h"
#include "daemon/import/worker/reader.h"

#include <Imath/half.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What follows the key in the text of a Python dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool is_supported(char type, size_t size) {
    bool is_word = size == 2 || size == 4 || size == 8;
    if (type == 'f')
        return is_word || size == sizeof(long double);
    if (type == 'i' || type == 'u')
        return is_word || size == 1;
    return type == 'b' && size == 1;
}

static const char *name_unsupported(char type) {
    switch (type) {
    case '[':
        return "records (a structured dtype)";
    case 'O':
        return "pickled Python objects, as a ragged list gives";
    case 'c':
        return "complex numbers";
    case 'S':
    case 'U':
        return "strings";
    case 'M':
    case 'm':
        return "dates or times";
    default:
        return "items of an unknown dtype";
    }
}

/* `text` starts with a type string such as <f4, or with the list of a structured type's fields. */
static bool read_type(pt_npy *npy, const char *text, pt_error *err) {
    npy->big_endian = text[0] == '>';
    if (text[0] && strchr("<>|=", text[0]))
        text++;
    npy->type = text[0];
    char *end = NULL;
    if (text[0] && isdigit((unsigned char)text[1]))
        npy->item_size = strtoul(text + 1, &end, 10);
    if (end && (*end == '\'' || *end == '"') && is_supported(npy->type, npy->item_size))
        return true;
    return pt_bad_file(err, "the NPY holds %s, where integers or floats are needed",
                       name_unsupported(npy->type));
}

static bool read_shape(pt_npy *npy, const char *text, pt_error *err) {
    const char *at = text + (*text == '(');
    while (npy->rank < PT_NPY_MAX_RANK && isdigit((unsigned char)*at)) {
        char *end = NULL;
        npy->shape[npy->rank++] = strtoull(at, &end, 10);
        at = end + strspn(end, "L, "); /* Python 2 wrote long integers with an L. */
    }
    return *at == ')' || pt_bad_file(err, "a damaged NPY: its header has no valid shape");
}

static bool count_items(pt_npy *npy, size_t bytes_left, pt_error *err) {
    npy->count = 1;
    for (size_t i = 0; i < npy->rank; i++)
        if (__builtin_mul_overflow(npy->count, npy->shape[i], &npy->count))
            npy->count = SIZE_MAX; /* A later side of 0 still makes the count 0. */
    if (npy->count <= bytes_left / npy->item_size)
        return true;
    return pt_bad_file(err, "a damaged NPY: it ends early, after %zu items of the shape %s",
                       bytes_left / npy->item_size, pt_npy_shape_text(npy).text);
}

/* Also true of a file that ends within the signature, so that it is reported as cut short. */
static bool starts_like(const void *data, size_t size, const char *signature) {
    return memcmp(data, signature, PT_MIN(size, strlen(signature))) == 0;
}

bool pt_npy_parse(const void *data, size_t size, pt_npy *npy, pt_error *err) {
    enum { VERSION_AT = 6, LENGTH_AT = 8, SHORTEST = 12, PICKLE_PROTOCOL_OPCODE = 0x80 };
    const unsigned char *bytes = data;
    if (!starts_like(data, size, PT_NPY_SIGNATURE)) {
        if (starts_like(data, size, PT_ZIP_SIGNATURE))
            return pt_bad_file(err, PT_NPZ_ADVICE);
        return pt_bad_file(err, "it is %s; save the array with numpy.save",
                           bytes[0] == PICKLE_PROTOCOL_OPCODE ? "pickled, and not an NPY file"
                                                              : "not an NPY file");
    }
    if (size < SHORTEST)
        return pt_bad_file(err, "a damaged NPY: it ends early");
    if (bytes[VERSION_AT] < 1 || bytes[VERSION_AT] > 3)
        return pt_bad_file(err, "NPY version %d is not supported", bytes[VERSION_AT]);
    size_t start = LENGTH_AT + (bytes[VERSION_AT] == 1 ? 2 : 4);
    uint32_t length = 0;
    memcpy(&length, bytes + LENGTH_AT, start - LENGTH_AT);
    if (length > size - start)
        return pt_bad_file(err, "a damaged NPY: it ends early");
    char header[1024] = ""; /* Only padding, or a structured type, makes a header longer. */
    memcpy(header, bytes + start, PT_MIN(length, sizeof header - 1));
    *npy = (pt_npy){.items = bytes + start + length,
                    .fortran_order = pt_starts_with(value_of(header, "fortran_order"), "True")};
    if (!read_type(npy, value_of(header, "descr"), err))
        return false;
    if (!read_shape(npy, value_of(header, "shape"), err))
        return false;
    return count_items(npy, size - start - length, err);
}

#define LOAD(type, bytes) (*(type *)memcpy(&(type){0}, bytes, sizeof(type)))

static inline double load_item(const pt_npy *npy, size_t position) {
    size_t size = npy->item_size;
    const unsigned char *item = npy->items + position * size;
    unsigned char swapped[sizeof(long double)] = {0};
    if (npy->big_endian) {
        for (size_t i = 0; i < size; i++)
            swapped[i] = item[size - 1 - i];
        item = swapped;
    }
    bool is_float = npy->type == 'f', is_signed = npy->type == 'i';
    switch (size) {
    case 1:
        return is_signed ? LOAD(int8_t, item) : item[0];
    case 2:
        if (is_float)
            return imath_half_to_float(LOAD(uint16_t, item));
        return is_signed ? LOAD(int16_t, item) : LOAD(uint16_t, item);
    case 4:
        if (is_float)
            return LOAD(float, item);
        return is_signed ? (double)LOAD(int32_t, item) : (double)LOAD(uint32_t, item);
    case 8:
        if (is_float)
            return LOAD(double, item);
        return is_signed ? (double)LOAD(int64_t, item) : (double)LOAD(uint64_t, item);
    default:
        return (double)LOAD(long double, item);
    }
}

/* Turns an index in C order into one subscript for each axis, as numpy.unravel_index does. */
static void unravel(const pt_npy *npy, size_t index, size_t subscripts[PT_NPY_MAX_RANK]) {
    for (size_t axis = npy->rank; axis-- > 0; index /= npy->shape[axis])
        subscripts[axis] = index % npy->shape[axis];
}

/* Where in the file the item at an index in C order is. */
static size_t position_of(const pt_npy *npy, size_t index) {
    if (!npy->fortran_order)
        return index;
    size_t subscripts[PT_NPY_MAX_RANK], position = 0;
    unravel(npy, index, subscripts);
    for (size_t axis = npy->rank; axis-- > 0;)
        position = position * npy->shape[axis] + subscripts[axis];
    return position;
}

void pt_npy_read(const pt_npy *npy, size_t first, size_t count, double *out) {
    if (!npy->fortran_order || npy->rank < 2) {
        for (size_t i = 0; i < count; i++)
            out[i] = load_item(npy, first + i);
        return;
    }
    /* In Fortran order the items of a row are evenly spaced, so only each row's start is sought. */
    size_t width = npy->shape[npy->rank - 1];
    for (size_t i = 0; i < count;) {
        size_t position = position_of(npy, first + i), stride = npy->count / width;
        size_t row_end = PT_MIN(count, i + width - (first + i) % width);
        for (; i < row_end; i++, position += stride)
            out[i] = load_item(npy, position);
    }
}

/* Text that does not fit is cut off. */
static void append_number(pt_npy_text *out, const char *before, uint64_t number) {
    size_t used = strlen(out->text);
    snprintf(out->text + used, sizeof out->text - used, "%s%" PRIu64, before, number);
}

static void append_text(pt_npy_text *out, const char *text) {
    size_t used = strlen(out->text);
    snprintf(out->text + used, sizeof out->text - used, "%s", text);
}

pt_npy_text pt_npy_shape_text(const pt_npy *npy) {
    pt_npy_text out = {"("};
    for (size_t axis = 0; axis < npy->rank; axis++)
        append_number(&out, axis ? ", " : "", npy->shape[axis]);
    append_text(&out, npy->rank == 1 ? ",)" : ")");
    return out;
}

pt_npy_text pt_npy_item_text(const pt_npy *npy, size_t index) {
    pt_npy_text out;
    snprintf(out.text, sizeof out.text, "%.17g at [", load_item(npy, position_of(npy, index)));
    size_t subscripts[PT_NPY_MAX_RANK];
    unravel(npy, index, subscripts);
    for (size_t axis = 0; axis < npy->rank; axis++)
        append_number(&out, axis ? ", " : "", subscripts[axis]);
    append_text(&out, "]");
    return out;
}
