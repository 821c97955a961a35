/* A scene's hash: of the digests of its files and of its document. The objects are digested in
 * runs, so that changing one of many costs little. */
#include "daemon/scene/source.h"

#include <sodium.h>

enum { DIGEST = crypto_generichash_BYTES, OBJECTS_IN_A_RUN = 64 };

/* Takes the text. */
static bool store_digest(pt_source *source, size_t place, pt_buffer *text, pt_error *err) {
    crypto_generichash((unsigned char *)source->digests.data + place * DIGEST, DIGEST,
                       (const unsigned char *)pt_buffer_text(text), text->size, NULL, 0);
    bool done = pt_buffer_check(text, err);
    pt_buffer_free(text);
    return done;
}

static void print_entry(pt_buffer *text, const char *key, const cJSON *value) {
    pt_json_print_string(text, key);
    pt_json_print_canonical(text, value);
}

static bool digest_run(pt_source *source, uint32_t run, pt_error *err) {
    uint32_t end =
        PT_MIN((run + 1) * OBJECTS_IN_A_RUN, PT_ITEM_COUNT(source->objects, pt_source_object));
    pt_buffer text = {0};
    for (uint32_t i = run * OBJECTS_IN_A_RUN; i < end; i++)
        print_entry(&text, pt_object_at(source, i)->key, pt_object_at(source, i)->json);
    return store_digest(source, 1 + (size_t)run, &text, err);
}

static void combine(pt_source *source) {
    unsigned char digest[DIGEST];
    crypto_generichash(digest, sizeof digest, (const unsigned char *)source->digests.data,
                       source->digests.size, NULL, 0);
    sodium_bin2hex(source->hash, sizeof source->hash, digest, sizeof digest);
}

bool pt_source_compute_hash(pt_source *source, pt_error *err) {
    uint32_t runs = PT_ITEM_COUNT(source->objects, pt_source_object) / OBJECTS_IN_A_RUN + 1;
    cJSON **member = pt_sorted_members(source->document, &source->arena, err);
    pt_buffer_extend(&source->digests, (1 + (size_t)runs) * DIGEST);
    if (!member || !pt_buffer_check(&source->digests, err) ||
        !pt_buffer_check(&source->file_hashes, err))
        return false;
    pt_buffer text = {0};
    for (; *member; member++)
        if (strcmp((*member)->string, "objects") != 0)
            print_entry(&text, (*member)->string, *member);
    pt_buffer_puts(&text, pt_buffer_text(&source->file_hashes));
    bool done = store_digest(source, 0, &text, err);
    for (uint32_t run = 0; done && run < runs; run++)
        done = digest_run(source, run, err);
    combine(source);
    return done;
}

bool pt_source_update_hash(pt_source *source, uint32_t object, pt_error *err) {
    bool done = digest_run(source, object / OBJECTS_IN_A_RUN, err);
    combine(source);
    return done;
}
