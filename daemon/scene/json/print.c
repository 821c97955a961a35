/* Puts a document's text together from its entries. */
#include "daemon/scene/json/entry.h"

#include <stdlib.h>

static int compare_sequences(const void *a, const void *b) {
    uint64_t first = pt_entry_of(*(const pt_element *const *)a)->sequence,
             second = pt_entry_of(*(const pt_element *const *)b)->sequence;
    return (first > second) - (first < second);
}

/* Lends the JSON of a table's entries to `json`, in the order in which they came. */
static bool borrow_entries(const pt_table *table, cJSON *json, pt_error *err) {
    const pt_element **elements = pt_alloc(table->count, sizeof(void *), err);
    if (!elements)
        return false;
    memcpy((void *)elements, (const void *)table->elements, table->count * sizeof(void *));
    qsort((void *)elements, table->count, sizeof(void *), compare_sequences);
    bool done = true;
    for (uint32_t i = 0; done && i < table->count; i++)
        done = pt_json_borrow(json, pt_entry_of(elements[i])->json);
    free((void *)elements);
    return done || pt_no_room_for_document(err);
}

bool pt_document_print(const pt_document *document, bool canonical, pt_buffer *out, pt_error *err) {
    const pt_graph *graph = document->graph;
    cJSON *whole = pt_entry_copy_json(pt_entry_of(graph->globals), NULL);
    bool done = whole || pt_no_room_for_document(err);
    for (int kind = 0; done && kind < PT_TABLE_COUNT; kind++)
        done = borrow_entries(graph->tables[kind], pt_json_get(whole, pt_table_names[kind]), err);
    if (done)
        (canonical ? pt_json_print_canonical : pt_json_print)(out, whole);
    cJSON_Delete(whole);
    return done && pt_buffer_check(out, err);
}
