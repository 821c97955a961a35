/* Random bytes hardly ever pass a JSON parser and a schema. So this changes values, and grafts on
 * members of the seeds and of the schemas' words where they seem to belong. */
#include "tests/fuzz/fuzz.h"

#include <float.h>
#include <math.h>

typedef struct {
    cJSON *parent, *value;
} member;

#define PICK(array) (array)[fuzz_random(random, PT_COUNT(array))]

static void list_members(cJSON *parent, pt_buffer *members) {
    for (cJSON *value = parent->child; value; value = value->next) {
        pt_buffer_append(members, &(member){parent, value}, sizeof(member));
        list_members(value, members);
    }
}

static member any_of(const pt_buffer *members, uint64_t *random) {
    return PT_ITEMS(*members, member)[fuzz_random(random, PT_ITEM_COUNT(*members, member))];
}

static void learn(fuzz_mutator *m, const pt_buffer *files) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(*files, fuzz_file); i++) {
        const char *text = pt_buffer_text(&PT_ITEMS(*files, fuzz_file)[i].bytes);
        for (const char *end = text + strlen(text), *line = text; line < end; line = text) {
            pt_error err;
            cJSON *value = pt_json_parse(line, fuzz_line(&text, end), &err);
            if (pt_json_push(m->lines, value))
                list_members(value, &m->members);
        }
    }
}

void fuzz_mutator_init(fuzz_mutator *m, const char *target) {
    *m = (fuzz_mutator){.lines = cJSON_CreateArray()};
    pt_buffer words = {0};
    fuzz_read_folder(target, &m->seeds);
    learn(m, &m->seeds);
    m->line_count = (size_t)cJSON_GetArraySize(m->lines);
    fuzz_read_folder("words", &words);
    learn(m, &words);
    fuzz_free_files(&words);
}

void fuzz_mutator_free(fuzz_mutator *m) {
    fuzz_free_files(&m->seeds);
    cJSON_Delete(m->lines);
    pt_buffer_free(&m->members);
}

static double other_number(double old, uint64_t *random) {
    static const double edges[] = {
        0,     0.5,   1,       2,      3,      4,      16,     90,     255,        256,
        65535, 1e-6,  1e-20,   1e-40,  1e-160, 5e-324, 1e6,    1e12,   1e18,       3e38,
        1e39,  1e160, DBL_MAX, 0x1p24, 0x1p31, 0x1p32, 0x1p53, 0x1p64, 2147483647, 4294967295};
    double edge = PICK(edges), small = (double)fuzz_random(random, 9);
    const double choices[] = {edge, edge, -edge, small, old + 1, old - 1, old * 2, old / 2, -old};
    return PICK(choices);
}

static void change_numbers(cJSON *value, double number) {
    if (cJSON_IsNumber(value))
        cJSON_SetNumberHelper(value, number);
    for (cJSON *child = value->child; child; child = child->next)
        change_numbers(child, number);
}

static bool same_key(const cJSON *a, const cJSON *b) {
    return a->string && b->string && strcmp(a->string, b->string) == 0;
}

static bool is_namesake(member donor, member place) {
    return same_key(donor.value, place.value);
}

static bool is_sibling(member donor, member place) {
    return donor.value->string &&
           (same_key(donor.parent, place.parent) ||
            (place.value->string && pt_json_get(donor.parent, place.value->string)));
}

static const cJSON *find_donor(const fuzz_mutator *m, member place, bool (*suits)(member, member),
                               uint64_t *random) {
    member donor = any_of(&m->members, random);
    for (int tries = 0; tries < 2000 && !suits(donor, place); tries++)
        donor = any_of(&m->members, random);
    return donor.value;
}

static void replace(member place, cJSON *value) {
    if (place.value->string)
        pt_json_set(place.parent, place.value->string, value);
    else
        cJSON_ReplaceItemViaPointer(place.parent, place.value, value);
}

static void add(cJSON *parent, const char *key, const cJSON *value) {
    if (cJSON_IsArray(parent))
        pt_json_push(parent, cJSON_Duplicate(value, true));
    else
        pt_json_set(parent, key ? key : "", cJSON_Duplicate(value, true));
}

static void change_member(const fuzz_mutator *m, const pt_buffer *members, uint64_t *random) {
    member place = any_of(members, random), other = any_of(members, random);
    size_t how = fuzz_random(random, 16);
    if (how < 7 && (cJSON_IsNumber(place.value) || cJSON_IsArray(place.value))) {
        change_numbers(place.value, other_number(place.value->valuedouble, random));
    } else if (how < 9) {
        replace(place, cJSON_Duplicate(find_donor(m, place, is_namesake, random), true));
    } else if (how < 12) {
        const cJSON *donor = find_donor(m, place, is_sibling, random);
        add(place.parent, donor->string, donor);
    } else if (how == 12) {
        cJSON_Delete(cJSON_DetachItemViaPointer(place.parent, place.value));
    } else if (how == 13) {
        add(place.parent, other.value->string, place.value);
    } else if (how == 14 && other.value->string && cJSON_IsString(place.value)) {
        replace(place, cJSON_CreateString(other.value->string));
    } else {
        replace(place, how == 14 ? cJSON_CreateNull() : cJSON_Duplicate(other.value, true));
    }
}

static void splice(pt_buffer *input, size_t at, size_t gone, const void *data, size_t size) {
    pt_buffer next = {0};
    pt_buffer_append(&next, pt_buffer_text(input), at);
    pt_buffer_append(&next, data, size);
    pt_buffer_append(&next, pt_buffer_text(input) + at + gone, input->size - at - gone);
    pt_buffer_free(input);
    *input = next;
}

static void change_bytes(pt_buffer *input, size_t first, uint64_t *random) {
    static const float floats[] = {0,       1,        -1,     NAN,    INFINITY,
                                   FLT_MAX, -FLT_MAX, 1e-42f, 1e-20f, 1e15f};
    static const uint32_t words[] = {1, 2, 3, 255, 65535, 1u << 31, UINT32_MAX};
    static const char *const texts[] = {"\n",   " ",          "-1", "0", "nan",
                                        "1e39", "4294967296", "\"", "\\"};
    size_t at = first + fuzz_random(random, input->size - first + 1), left = input->size - at,
           word = first + (at - first) / 4 * 4, how = fuzz_random(random, 6),
           run = fuzz_random(random, PT_MIN(left, 40) + 1);
    const char *text = PICK(texts), *copied = pt_buffer_text(input) + at;
    if (how < 2 && left >= 4)
        memcpy(input->data + word, how ? (const void *)&PICK(floats) : &PICK(words), 4);
    else if (how == 2 && left)
        input->data[at] = (char)fuzz_random(random, 256);
    else if (how == 3)
        splice(input, at, run, "", 0);
    else if (how == 4)
        splice(input, fuzz_random(random, input->size + 1), 0, copied, run);
    else
        splice(input, at, PT_MIN(left, 1), text, strlen(text));
}

void fuzz_mutate(const fuzz_mutator *m, pt_buffer *input, uint64_t *random) {
    const char *text = pt_buffer_text(input);
    size_t text_size = strlen(text), at = fuzz_random(random, text_size + 1),
           how = fuzz_random(random, 20);
    while (at && text[at - 1] != '\n')
        at--;
    size_t length = strcspn(text + at, "\n");
    pt_error err;
    pt_buffer members = {0}, line = {0};
    cJSON *value = pt_json_parse(text + at, length, &err);
    if (value)
        list_members(value, &members);
    if (!members.size || how == 0) {
        change_bytes(input, 0, random);
    } else if (how < 6 && text_size < input->size) {
        change_bytes(input, text_size + 1, random);
    } else if (how == 1) {
        splice(input, at, length + (text[at + length] == '\n'), "", 0);
    } else if (how == 2 && m->line_count) {
        pt_buffer_puts(&line, "\n");
        pt_json_print(&line, cJSON_GetArrayItem(m->lines, (int)fuzz_random(random, m->line_count)));
        splice(input, at + length, 0, line.data, line.size);
    } else {
        change_member(m, &members, random);
        pt_json_print(&line, value);
        splice(input, at, length, line.data, line.size);
    }
    cJSON_Delete(value);
    pt_buffer_free(&members);
    pt_buffer_free(&line);
}
