/* The client's search for the files that go with a model. */
#include "clients/c/references.h"
#include "protocol/json.h"
#include "tests/unit/testing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int allocations_left;

static void *allocate_or_fail(size_t size) {
    if (allocations_left-- != 0)
        return malloc(size);
    errno = ENOMEM;
    return NULL;
}

static bool count(void *context, const char *path, pt_reference_kind kind) {
    (void)path;
    (void)kind;
    ++*(int *)context;
    return true;
}

TEST(a_lack_of_memory_never_passes_for_a_file_without_references) {
    static const char *const files[][2] = {
        {"a.gltf", "{\"buffers\": [{\"uri\": \"a.bin\"}], \"images\": [{\"uri\": \"a.png\"}]}"},
        {"a.json", "{\"a\": {\"file\": \"a.obj\"}, \"b\": {\"file\": \"b.exr\"}}"}};
    cJSON_InitHooks(&(cJSON_Hooks){allocate_or_fail, free});
    for (size_t i = 0; i < 2; i++) {
        const char *name = files[i][0], *text = files[i][1];
        pt_error err = {0};
        int found = 0;
        allocations_left = 0;
        int failures = 0;
        while (!pt_find_references(name, false, text, strlen(text), count, &found, &err)) {
            assert_int_equal(err.kind, PT_E_OUT_OF_MEMORY);
            allocations_left = ++failures;
            assert_in_range(failures, 1, 100);
        }
        assert_int_not_equal(failures, 0);
        assert_int_equal(found, 2);
    }
    cJSON_InitHooks(NULL);
}

TEST(broken_json_is_left_for_the_daemon_to_explain) {
    pt_error err = {0};
    int found = 0;
    errno = ENOMEM;
    assert_true(pt_find_references("a.gltf", false, "{\"a", 3, count, &found, &err));
    assert_int_equal(found, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lack_of_memory_never_passes_for_a_file_without_references),
        cmocka_unit_test(broken_json_is_left_for_the_daemon_to_explain)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
