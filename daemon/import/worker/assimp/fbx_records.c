#include "daemon/import/worker/assimp/fbx_records.h"

#include "base/text.h"
#include "daemon/import/worker/bytes.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { DEEPEST = 32, LONGEST_TEXT = 1024, BLOCK_SIZE = 1 << 16 };

typedef struct {
    const char *start, *at, *end;
    pt_arena *arena;
    char *room; /* The unused part of the latest block. */
    size_t room_size;
    pt_error *err;
    bool stopped;                   /* By damage, or by a lack of memory, which also sets `err`. */
    pt_fbx_record **slots[DEEPEST]; /* Where the next record of each depth is linked in. */
    size_t depth;
    pt_fbx_record *record; /* The latest, while it may get more values. */
    pt_fbx_value values[PT_FBX_MOST_VALUES];
} parser;

/* Adds a zero byte. The copies are packed into blocks, as most are smaller than the arena's
 * overhead. */
static void *copy_of(parser *p, const void *data, size_t size) {
    size_t padded = size / 8 * 8 + 8;
    if (padded > p->room_size) {
        p->room = pt_arena_alloc(p->arena, BLOCK_SIZE, 1, p->err);
        p->room_size = p->room ? BLOCK_SIZE : 0;
    }
    p->stopped |= !p->room;
    if (!p->room)
        return NULL;
    p->room_size -= padded;
    return memcpy(p->room + p->room_size, data, size);
}

static void end_values(parser *p) {
    pt_fbx_record *record = p->record;
    if (record && record->value_count)
        record->values = copy_of(p, p->values, record->value_count * sizeof *p->values);
    p->record = NULL;
}

static pt_fbx_record *begin_record(parser *p, const char *name, size_t length) {
    end_values(p);
    pt_fbx_record record = {.name = copy_of(p, name, PT_MIN(length, LONGEST_TEXT))};
    p->record = copy_of(p, &record, sizeof record);
    if (p->record) {
        *p->slots[p->depth] = p->record;
        p->slots[p->depth] = &p->record->next;
    }
    return p->record;
}

static void descend(parser *p, pt_fbx_record *parent) {
    end_values(p);
    p->stopped |= !parent || p->depth + 1 == DEEPEST;
    if (!p->stopped)
        p->slots[++p->depth] = &parent->child;
}

static bool has_room(const parser *p) {
    return p->record && p->record->value_count < PT_FBX_MOST_VALUES;
}

static void add_number(parser *p, double number, int64_t id) {
    if (has_room(p))
        p->values[p->record->value_count++] =
            (pt_fbx_value){.text = "", .number = number, .id = id};
}

static void add_text(parser *p, const char *text, size_t length) {
    if (has_room(p))
        p->values[p->record->value_count++] =
            (pt_fbx_value){.text = copy_of(p, text, PT_MIN(length, LONGEST_TEXT))};
}

/* A record is "Name: value, value { records }". A semicolon starts a comment. */
static void read_text(parser *p) {
    while (!p->stopped && *(p->at += strspn(p->at, " \t\f\v\r\n,:"))) {
        const char *token = p->at++;
        if (*token == ';') {
            p->at += strcspn(p->at, "\r\n");
        } else if (*token == '{') {
            descend(p, p->record);
        } else if (*token == '}') {
            end_values(p);
            p->depth -= p->depth > 0;
        } else if (*token == '"') {
            size_t length = strcspn(p->at, "\"");
            add_text(p, p->at, length);
            p->at += length + (p->at[length] == '"');
        } else {
            p->at += strcspn(p->at, " \t\f\v\r\n,:;{}\"");
            if (p->at[strspn(p->at, " \t")] == ':')
                begin_record(p, token, (size_t)(p->at - token));
            else if (has_room(p))
                add_number(p, strtod(token, NULL), (int64_t)strtoull(token, NULL, 10));
        }
    }
}

/* Consumes `size` bytes and returns them, or NULL if the file is too short. */
static const char *take(parser *p, uint64_t size) {
    p->stopped |= size > (size_t)(p->end - p->at);
    if (p->stopped)
        return NULL;
    p->at += size;
    return p->at - size;
}

static uint64_t take_uint(parser *p, size_t size) {
    const char *bytes = take(p, size);
    return bytes ? pt_load_uint(bytes, size, PT_LITTLE_ENDIAN) : 0;
}

/* The only arrays that are wanted are matrices, which are doubles. */
static void read_array(parser *p, char type) {
    uint64_t count = take_uint(p, 4), is_zipped = take_uint(p, 4), size = take_uint(p, 4);
    const char *data = take(p, size);
    double numbers[PT_FBX_MOST_VALUES] = {0};
    if (!data || type != 'd' || count != PT_COUNT(numbers))
        return;
    if (is_zipped)
        uncompress((Bytef *)numbers, &(uLongf){sizeof numbers}, (const Bytef *)data, size);
    else
        memcpy(numbers, data, PT_MIN(size, sizeof numbers));
    for (size_t i = 0; i < count; i++)
        add_number(p, numbers[i], 0);
}

static void read_value(parser *p) {
    char type = (char)take_uint(p, 1);
    if (type == 'S' || type == 'R') {
        uint64_t size = take_uint(p, 4);
        const char *text = take(p, size);
        if (text)
            add_text(p, text, type == 'S' ? size : 0);
    } else if (type >= 'a') {
        read_array(p, type);
    } else if (type == 'F' || type == 'D') {
        union {
            uint64_t bits;
            float single;
            double wide;
        } value = {take_uint(p, type == 'F' ? 4 : 8)};
        add_number(p, type == 'F' ? value.single : value.wide, 0);
    } else {
        uint64_t bits = take_uint(p, type == 'L' ? 8 : type == 'I' ? 4 : type == 'Y' ? 2 : 1);
        int64_t whole = type == 'I' ? (int32_t)bits : (int64_t)bits;
        add_number(p, (double)whole, whole);
    }
}

/* A record is the offset of its end, the count and size of its values, its name, its values and its
 * children. A record of zeros ends a list. `word` is the size of the first three fields. */
static void read_binary_list(parser *p, size_t word, const char *end) {
    while (!p->stopped && p->at < end) {
        uint64_t end_offset = take_uint(p, word), count = take_uint(p, word);
        take(p, word);
        size_t length = take_uint(p, 1);
        const char *name = take(p, length);
        if (!name || !end_offset)
            return;
        pt_fbx_record *record = begin_record(p, name, length);
        for (uint64_t i = 0; i < count && !p->stopped; i++)
            read_value(p);
        p->stopped |=
            end_offset > (size_t)(end - p->start) || end_offset < (size_t)(p->at - p->start);
        descend(p, record);
        if (p->stopped)
            return;
        read_binary_list(p, word, p->start + end_offset);
        p->stopped |= p->at > p->start + end_offset;
        p->at = p->start + end_offset;
        p->depth--;
    }
}

const pt_fbx_record *pt_fbx_read_records(const pt_asset *file, pt_arena *arena, pt_error *err) {
    enum { VERSION_OFFSET = 23, FIRST_WITH_64_BITS = 7500 };
    pt_fbx_record *root = pt_arena_alloc(arena, 1, sizeof *root, err);
    if (!root)
        return NULL;
    parser p = {.start = file->data,
                .at = file->data,
                .end = file->data + file->size,
                .arena = arena,
                .err = err,
                .slots = {&root->child}};
    err->kind = PT_OK;
    if (pt_starts_with(file->data, "Kaydara FBX Binary")) {
        take(&p, VERSION_OFFSET);
        read_binary_list(&p, take_uint(&p, 4) >= FIRST_WITH_64_BITS ? 8 : 4, p.end);
    } else {
        read_text(&p);
    }
    end_values(&p);
    return err->kind ? NULL : root;
}

const pt_fbx_record *pt_fbx_child(const pt_fbx_record *record, const char *name) {
    const pt_fbx_record *child = record ? record->child : NULL;
    while (child && strcmp(child->name, name) != 0)
        child = child->next;
    return child;
}

pt_fbx_value pt_fbx_value_at(const pt_fbx_record *record, uint32_t index) {
    return record && index < record->value_count ? record->values[index]
                                                 : (pt_fbx_value){.text = ""};
}
