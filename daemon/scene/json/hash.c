/* A scene's hash. Checkpoints and pictures store it, and parts of a picture merge by it, so it may
 * never change.
 *
 * It is the BLAKE2b-256 of a list of digests. The first is of the canonical text of the document's
 * members but `objects`, each after its key, followed by the hashes of the files. Then comes one
 * for each run of 64 objects in the order of their numbers, likewise of keys and canonical text. An
 * edit computes only the digests whose text it changed. */
#include "daemon/scene/json/editor.h"

#include <stdlib.h>

enum { OBJECTS_IN_A_RUN = 64 };

static void digest_text(pt_buffer *text, pt_digest *digest) {
    crypto_generichash(digest->bytes, sizeof digest->bytes,
                       (const unsigned char *)pt_buffer_text(text), text->size, NULL, 0);
    pt_buffer_truncate(text, 0);
}

static void print_table(const pt_table *table, pt_buffer *text) {
    pt_buffer_puts(text, "{");
    for (uint32_t i = 0; i < table->count; i++) {
        pt_buffer_puts(text, i ? "," : "");
        pt_entry_print(pt_entry_of(table->elements[i]), ":", text);
    }
    pt_buffer_puts(text, "}");
}

static void print_all_but_objects(const pt_document *document, pt_buffer *text) {
    const pt_graph *graph = document->graph;
    const cJSON *top = pt_entry_of(graph->globals)->json;
    /* A selection sort, as there are only a few members. */
    for (const cJSON *last = NULL, *next = NULL;; last = next) {
        next = NULL;
        for (const cJSON *member = top->child; member; member = member->next)
            if ((!last || strcmp(member->string, last->string) > 0) &&
                (!next || strcmp(member->string, next->string) < 0))
                next = member;
        if (!next)
            break;
        int kind = pt_table_named(next->string);
        if (kind == PT_OBJECTS)
            continue;
        pt_json_print_string(text, next->string);
        if (kind == PT_TOP_LEVEL)
            pt_json_print_canonical(text, next);
        else
            print_table(graph->tables[kind], text);
    }
    pt_buffer_puts(text, pt_buffer_text(&document->files->hashes));
}

static bool same_but_for_objects(const pt_document *a, const pt_document *b) {
    bool same = a->files == b->files && a->graph->globals == b->graph->globals;
    for (int kind = 0; kind < PT_TABLE_COUNT; kind++)
        same &= kind == PT_OBJECTS || a->graph->tables[kind] == b->graph->tables[kind];
    return same;
}

static uint32_t run_end(const pt_graph *graph, uint32_t run) {
    return PT_MIN((run + 1) * OBJECTS_IN_A_RUN, graph->object_count);
}

static bool same_run(const pt_graph *a, const pt_graph *b, uint32_t run) {
    if (run > b->object_count / OBJECTS_IN_A_RUN || run_end(a, run) != run_end(b, run))
        return false;
    for (uint32_t i = run * OBJECTS_IN_A_RUN; a->objects != b->objects && i < run_end(a, run); i++)
        if (a->objects[i].object != b->objects[i].object)
            return false;
    return true;
}

bool pt_document_hash(pt_document *document, const pt_document *base, pt_error *err) {
    const pt_graph *graph = document->graph;
    uint32_t runs = graph->object_count / OBJECTS_IN_A_RUN + 1;
    pt_digest *digests = document->digests = pt_alloc(1 + (size_t)runs, sizeof *digests, err);
    if (!digests)
        return false;
    pt_buffer text = {0};
    if (base && same_but_for_objects(document, base)) {
        digests[0] = base->digests[0];
    } else {
        print_all_but_objects(document, &text);
        digest_text(&text, &digests[0]);
    }
    for (uint32_t run = 0; run < runs; run++) {
        if (base && same_run(graph, base->graph, run)) {
            digests[1 + run] = base->digests[1 + run];
            continue;
        }
        for (uint32_t i = run * OBJECTS_IN_A_RUN; i < run_end(graph, run); i++)
            pt_entry_print(pt_entry_of(graph->objects[i].object), "", &text);
        digest_text(&text, &digests[1 + run]);
    }
    pt_digest whole;
    crypto_generichash(whole.bytes, sizeof whole.bytes, digests->bytes,
                       (1 + (size_t)runs) * sizeof *digests, NULL, 0);
    sodium_bin2hex(document->hash, sizeof document->hash, whole.bytes, sizeof whole.bytes);
    bool done = pt_buffer_check(&text, err);
    pt_buffer_free(&text);
    return done;
}
