#include "daemon/commands/labels.h"

#include "daemon/image/rle.h"
#include "daemon/scene/json/matrix.h"

#include <stdlib.h>

pt_label_spec pt_labels_read(const cJSON *params) {
    /* In the order of the bits PT_LABEL_*. */
    static const char *const names[] = {"matrix",     "box",         "mask",
                                        "amodal_box", "amodal_mask", "visible_share"};
    const cJSON *asked = pt_json_get(params, "labels"), *name = NULL;
    pt_label_spec spec = {.kinds = cJSON_IsTrue(asked) ? PT_LABELS_ALL : 0,
                          .amodal_margin = pt_json_number(params, "amodal_margin", 0)};
    cJSON_ArrayForEach (name, asked)
        for (uint32_t i = 0; cJSON_IsString(name) && i < PT_COUNT(names); i++)
            spec.kinds |= (uint32_t)(strcmp(name->valuestring, names[i]) == 0) << i;
    return spec;
}

typedef enum { BY_ROW, BY_COLUMN, BY_MASK } sort_key;

static uint32_t key_of(const pt_mask_edge *edge, sort_key key) {
    return key == BY_ROW ? edge->row : key == BY_COLUMN ? edge->column : edge->mask;
}

/* One pass of a radix sort, which keeps the order of edges with equal keys. */
static bool sort_by(sort_key key, uint32_t key_count, const pt_mask_edge *from, pt_mask_edge *to,
                    size_t count, pt_error *err) {
    uint32_t *starts = pt_alloc(key_count + 1, sizeof *starts, err);
    if (!starts)
        return false;
    for (size_t i = 0; i < count; i++)
        starts[key_of(&from[i], key) + 1]++;
    for (uint32_t i = 0; i < key_count; i++)
        starts[i + 1] += starts[i];
    for (size_t i = 0; i < count; i++)
        to[starts[key_of(&from[i], key)]++] = from[i];
    free(starts);
    return true;
}

/* Reads the masks in turn, from edges that are sorted by mask, column and row. Each two edges are
 * then the ends of a run within one column. */
typedef struct {
    const pt_frame_labels *labels;
    pt_rectangle region;
    const pt_mask_edge *next, *end;
} mask_reader;

typedef struct {
    const pt_mask_edge *edges, *end;
    uint64_t pixels;
} mask;

static mask read_mask(mask_reader *reader, uint32_t number) {
    mask m = {.edges = reader->next};
    for (; reader->next < reader->end && reader->next->mask == number; reader->next += 2)
        m.pixels += reader->next[1].row - reader->next[0].row;
    m.end = reader->next;
    return m;
}

static cJSON *describe_box(const mask_reader *reader, mask m) {
    if (!m.pixels)
        return cJSON_CreateNull();
    uint32_t top = UINT32_MAX, bottom = 0;
    for (const pt_mask_edge *run = m.edges; run < m.end; run += 2) {
        top = PT_MIN(top, run[0].row);
        bottom = PT_MAX(bottom, run[1].row);
    }
    const double box[] = {(double)m.edges->column - reader->labels->margin_x,
                          (double)top - reader->labels->margin_y,
                          m.end[-1].column - m.edges->column + 1, bottom - top};
    return cJSON_CreateDoubleArray(box, 4);
}

/* A mask has the frame's size, so what lies in the margin is cut off. */
static cJSON *describe_mask(const mask_reader *reader, mask m) {
    uint32_t width = reader->region.width, height = reader->region.height,
             margin = reader->labels->margin_y;
    pt_buffer text = {0};
    pt_rle rle = {.text = &text};
    for (const pt_mask_edge *run = m.edges; run < m.end; run += 2) {
        uint32_t column = run->column - reader->labels->margin_x;
        uint32_t top = PT_CLAMP(run[0].row, margin, margin + height) - margin,
                 bottom = PT_CLAMP(run[1].row, margin, margin + height) - margin;
        if (column < width && top < bottom)
            pt_rle_add(&rle, (uint64_t)column * height + top, (uint64_t)column * height + bottom);
    }
    pt_rle_finish(&rle, (uint64_t)width * height);
    cJSON *json = cJSON_CreateObject();
    pt_json_add(json, "size", cJSON_CreateDoubleArray((const double[]){height, width}, 2));
    pt_json_add(json, "counts", text.failed ? NULL : cJSON_CreateString(text.data));
    pt_buffer_free(&text);
    return json;
}

static void add_ids(const pt_label *label, cJSON *json) {
    uint32_t id = label->parts->id;
    bool has_one = label->parts[label->part_count - 1].id == id;
    pt_json_add(json, "id", has_one ? cJSON_CreateNumber(id) : cJSON_CreateNull());
    cJSON *ids = cJSON_AddArrayToObject(json, "ids");
    for (uint32_t i = 0; i < (has_one ? 1 : label->part_count); i++)
        pt_json_push(ids, cJSON_CreateNumber(label->parts[i].id));
}

static cJSON *describe_label(mask_reader *reader, uint32_t number) {
    const pt_label *label = &reader->labels->set.labels[number];
    uint32_t kinds = reader->labels->spec.kinds;
    mask visible = read_mask(reader, PT_MASK_OF(number, false));
    mask amodal = read_mask(reader, PT_MASK_OF(number, true));
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "key", label->key);
    add_ids(label, json);
    cJSON_AddNumberToObject(json, "category", label->category);
    if (kinds & PT_LABEL_MATRIX)
        pt_json_add(json, "matrix", pt_transform_to_json(&label->world, 4));
    if (kinds & PT_LABEL_BOX)
        pt_json_add(json, "box", describe_box(reader, visible));
    if (kinds & PT_LABELS_VISIBLE)
        cJSON_AddNumberToObject(json, "pixels", (double)visible.pixels);
    if (kinds & PT_LABEL_AMODAL_BOX)
        pt_json_add(json, "amodal_box", describe_box(reader, amodal));
    if (kinds & PT_LABELS_AMODAL)
        cJSON_AddNumberToObject(json, "amodal_pixels", (double)amodal.pixels);
    if (kinds & PT_LABEL_VISIBLE_SHARE)
        cJSON_AddNumberToObject(json, "visible_share",
                                (double)visible.pixels / (double)PT_MAX(amodal.pixels, 1));
    if (kinds & PT_LABEL_MASK)
        pt_json_add(json, "mask", describe_mask(reader, visible));
    if (kinds & PT_LABEL_AMODAL_MASK)
        pt_json_add(json, "amodal_mask", describe_mask(reader, amodal));
    return json;
}

/* The list goes in as ready JSON text, which the loop thread only has to copy. */
static bool add_labels(mask_reader *reader, cJSON *result, pt_error *err) {
    pt_buffer text = {0};
    pt_buffer_puts(&text, "[");
    for (uint32_t i = 0; i < reader->labels->set.count && !text.failed; i++) {
        cJSON *json = describe_label(reader, i);
        pt_buffer_puts(&text, i ? "," : "");
        text.failed |= !json;
        if (json)
            pt_json_print(&text, json);
        cJSON_Delete(json);
    }
    pt_buffer_puts(&text, "]");
    bool done = pt_buffer_check(&text, err);
    if (done)
        cJSON_AddRawToObject(result, "labels", text.data);
    pt_buffer_free(&text);
    return done;
}

bool pt_labels_describe(const pt_frame *frame, cJSON *result, pt_error *err) {
    const pt_frame_labels *labels = &frame->labels;
    if (!labels->spec.kinds)
        return true;
    pt_rectangle region = pt_settings_region(&frame->settings);
    const pt_mask_edge *found = PT_ITEMS(labels->progress.edges, pt_mask_edge);
    size_t count = PT_ITEM_COUNT(labels->progress.edges, pt_mask_edge);
    pt_mask_edge *sorted = pt_alloc(2 * count, sizeof *sorted, err);
    if (!sorted)
        return false;
    pt_mask_edge *between = sorted + count;
    mask_reader reader = {.labels = labels, .region = region, .next = sorted, .end = between};
    bool done =
        sort_by(BY_ROW, region.height + 2 * labels->margin_y + 1, found, sorted, count, err) &&
        sort_by(BY_COLUMN, region.width + 2 * labels->margin_x, sorted, between, count, err) &&
        sort_by(BY_MASK, PT_MASK_OF(labels->set.count, false), between, sorted, count, err) &&
        add_labels(&reader, result, err);
    free(sorted);
    return done;
}
