/* The daemon's checks on what the importer sends. */
#include "daemon/import/importer.h"
#include "tests/unit/testing.h"

#include <string.h>

/* Zeros, then falling numbers at offset 64, and at 80 a NaN whose bits are PT_NO_INDEX. */
static const uint32_t ARRAYS[32] = {
    [16] = 0x40000000 /* 2.0f */, 0x3f800000 /* 1.0f */, [20] = PT_NO_INDEX};

static const char MANIFEST[] =
    "[{'warnings':[],'light_scale':1,'variants':['a'],'cameras':[{'node':0}],"
    "'lights':[{'node':0,'values':{}}],"
    "'nodes':[{'mesh':0,'skin':0,'values':{}},{'unused':true,'values':{}}],"
    "'materials':[{'values':{},'maps':{'normal_texture':{'picture':0,'tex_coord':1}}}],"
    "'meshes':[[{'vertex_count':3,'triangle_count':1,'material':0,'positions':0,'normals':0,"
    "'tangents':0,'second_uvs':0,'indices':0,'variant_materials':0,'influences':4,'joints':16,"
    "'joint_weights':0,'targets':[{'positions':16}]}]],"
    "'images':[{'texels':16,'width':1,'height':1},{'texels':0,'kind':1,'floats':true,'width':2,"
    "'height':2,'depth':4,'placement':[2,0,0,0,1,0,0,0,1,0,0,0]}],"
    "'array':{'shape':[2,3],'data':0},'unresolved':[{'reference':'r','path':null}],"
    "'dependencies':{'count':1,'items':0,'strings':0,'string_bytes':1},"
    "'skins':[{'joint_count':1,'joints':0,'inverse_binds':0}],"
    "'animations':[{'channels':[{'node':0,'property':1,'interpolation':0,'key_count':2,'width':4,"
    "'times':0,'values':0}]}]}]";

/* Reads the reply with one passage of its manifest replaced. The result's arrays are gone. */
static bool read_changed(const char *old, const char *new, pt_imported *result) {
    const char *place = strstr(MANIFEST, old);
    assert_non_null(place);
    pt_buffer reply = {0};
    pt_buffer_append(&reply, ARRAYS, sizeof ARRAYS);
    pt_buffer_printf(&reply, "%.*s%s%s", (int)(place - MANIFEST), MANIFEST, new,
                     place + strlen(old));
    for (char *quote = reply.data + sizeof ARRAYS; (quote = strchr(quote, '\''));)
        *quote = '"';
    uint64_t size = reply.size - sizeof ARRAYS;
    pt_buffer_append(&reply, &size, sizeof size);
    pt_error err;
    bool valid = pt_import_read_reply(
        reply.data, reply.size, &(pt_import_file){.path = "a", .kind = "indices"}, 1, result, &err);
    pt_buffer_free(&reply);
    assert_non_null(result->manifest);
    return valid;
}

TEST(a_valid_reply_is_read_whole) {
    pt_imported result = {0};
    assert_true(read_changed("", "", &result));
    const pt_model *model = result.models;
    const pt_submesh *submesh = model->meshes->submeshes;
    assert_true(submesh->tangents && submesh->second_uvs && submesh->variant_materials &&
                submesh->joints);
    assert_true(submesh->influences == 4 && submesh->target_count == 1 &&
                !submesh->targets->normals);
    assert_true(model->images[0].depth == 1 && model->images[0].placement[8] == 1);
    assert_true(model->images[1].kind == PT_GRID && model->images[1].placement[0] == 2);
    assert_true(model->array.rank == 2 && model->array.shape[1] == 3 && model->array.shape[2] == 1);
    assert_int_equal(cJSON_GetArraySize(model->uploads_used), 1);
    assert_true(model->skin_count == 1 && model->skins->inverse_binds);
    assert_true(model->animation_count == 1 && model->animations->channels->key_count == 2);
    pt_imported_free(&result);
}

TEST(each_kind_of_damage_is_refused) {
    static const char *const changes[][2] = {
        {"'light_scale':1", "'light_scale':-1"},
        {"['a']", "[1]"},
        {"'array':{'shape':[2,3],'data':0},", ""},
        {"[2,3]", "[]"},
        {"[2,3]", "[2,3,1,1]"},
        {"[2,3]", "[2,1.5]"},
        {"[2,3]", "[-2,-3]"},
        {"[2,3]", "[11,3]"},
        {"[2,3]", "[0,4294967296]"},
        {"[2,3]", "[4294967295,4294967295,4294967295]"},
        {"'data':0", "'data':80"},
        {"'count':1,'items'", "'count':2,'items'"},
        {"'items':0", "'items':64"},
        {"'strings':0", "'strings':80"},
        {"'string_bytes':1", "'string_bytes':0"},
        {"'string_bytes':1", "'string_bytes':129"},

        {"{'node':0}", "{'node':1}"},
        {"'node':0,'values'", "'node':2,'values'"},
        {"'skin':0", "'skin':1"},
        {"'mesh':0,", ""},
        {"'mesh':0", "'mesh':0,'parent':1"},
        {"'tex_coord':1", "'tex_coord':2"},
        {"'normals':0,", ""},
        {"'tangents':0", "'tangents':96"},
        {"'second_uvs':0", "'second_uvs':4"},
        {"'variant_materials':0", "'variant_materials':64"},
        {"'influences':4", "'influences':4294967294"},
        {"'joint_weights':0,", ""},
        {"'positions':16", "'positions':112"},
        {"'kind':1", "'kind':2"},
        {"'kind':1", "'kind':3"},
        {"'floats':true", "'floats':false"},
        {"'texels':0", "'texels':64"},
        {"'height':1}", "'height':1,'depth':2}"},
        {"'width':2,'height':2,'depth':4", "'width':1048575,'height':1048575,'depth':1048575"},
        {"[2,0,", "[2,"},
        {"'joint_count':1", "'joint_count':0"},
        {"'joints':0", "'joints':64"},
        {"'inverse_binds':0", "'inverse_binds':64"},
        {"'node':0,'property'", "'node':1,'property'"},
        {"'property':1", "'property':4"},
        {"'interpolation':0", "'interpolation':3"},
        {"'key_count':2", "'key_count':0"},
        {"'width':4", "'width':3"},
        {"'times':0", "'times':64"},
        {"'times':0", "'times':80"},
        {"'values':0", "'values':80"},
        {"'values':0", "'values':112"}};
    for (size_t i = 0; i < PT_COUNT(changes); i++) {
        pt_imported result = {0};
        if (read_changed(changes[i][0], changes[i][1], &result))
            fail_msg("%s was accepted in place of %s", changes[i][1], changes[i][0]);
        pt_imported_free(&result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_valid_reply_is_read_whole),
                                       cmocka_unit_test(each_kind_of_damage_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
