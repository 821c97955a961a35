/* JSON Merge Patch (RFC 7396). */
#include "protocol/json.h"

#include "base/map.h"

/* cJSON finds a key by walking the object, which would make a large patch on a large object take
 * quadratic time. So such an object is indexed first. */
typedef struct {
    pt_map positions;
    pt_buffer members;
} member_index;

static bool make_index(const cJSON *object, member_index *index) {
    pt_error unused;
    for (const cJSON *member = object->child; member; member = member->next) {
        if (!pt_map_put(&index->positions, member->string, PT_ITEM_COUNT(index->members, void *),
                        &unused))
            return false;
        pt_buffer_append(&index->members, (const void *)&member, sizeof(void *));
    }
    return !index->members.failed;
}

static cJSON *find_in_index(const member_index *index, const char *key) {
    uint32_t position = pt_map_get(&index->positions, key);
    if (position == PT_MAP_MISSING || !index->members.data)
        return NULL;
    return PT_ITEMS(index->members, cJSON *)[position];
}

static bool merge_member(cJSON *target, cJSON *member, const cJSON *change) {
    if (member && cJSON_IsObject(member) && cJSON_IsObject(change))
        return pt_json_merge_patch(member, change);
    cJSON_Delete(cJSON_DetachItemViaPointer(target, member));
    if (cJSON_IsObject(change)) {
        member = cJSON_AddObjectToObject(target, change->string);
        return member && pt_json_merge_patch(member, change);
    }
    return cJSON_IsNull(change) ||
           pt_json_add(target, change->string, cJSON_Duplicate(change, true));
}

bool pt_json_merge_patch(cJSON *target, const cJSON *patch) {
    enum { FEW = 16 };
    member_index index = {0};
    bool indexed = cJSON_GetArraySize(patch) > FEW, done = !indexed || make_index(target, &index);
    for (const cJSON *change = patch->child; done && change; change = change->next) {
        cJSON *member =
            indexed ? find_in_index(&index, change->string) : pt_json_get(target, change->string);
        done = merge_member(target, member, change);
    }
    pt_map_free(&index.positions);
    pt_buffer_free(&index.members);
    return done;
}
