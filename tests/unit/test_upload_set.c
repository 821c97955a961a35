/* Merging and cutting down upload sets, and which uploads each keeps from eviction. */
#include "daemon/store/upload_index.h"
#include "tests/unit/testing.h"

#include <stdio.h>

static uv_loop_t loop;
static pt_uploads *uploads;

/* The upload whose hash ends in this digit has 10 to the power of the digit bytes, so the total of
 * retained bytes says which uploads are retained. */
static const char *hash_of(int digit) {
    static char hash[PT_CONTENT_HASH_TEXT];
    snprintf(hash, sizeof hash, "sha256:%064d", digit);
    return hash;
}

static int fill_index(void **state) {
    (void)state;
    pt_error err;
    assert_int_equal(uv_loop_init(&loop), 0);
    uploads = pt_uploads_create(&loop, NULL, NULL, 1000, 10000, &err);
    for (int digit = 0; digit < 3; digit++) {
        /* A use in the far future spares the update of a file that does not exist. */
        pt_upload_file file = {
            .size = (uint64_t)pow(10, digit), .is_complete = true, .last_used = INFINITY};
        snprintf(file.hash, sizeof file.hash, "%s", hash_of(digit));
        assert_non_null(pt_upload_add(uploads, &file, &err));
    }
    return 0;
}

static int destroy_index(void **state) {
    (void)state;
    pt_uploads_destroy(uploads);
    return uv_loop_close(&loop);
}

static pt_upload_set *set_of(const char *first, int first_digit, const char *second,
                             int second_digit) {
    pt_error err;
    cJSON *files = cJSON_CreateObject();
    cJSON_AddStringToObject(files, first, hash_of(first_digit));
    cJSON_AddStringToObject(files, second, hash_of(second_digit));
    pt_upload_set *set = pt_upload_set_create(uploads, files, &err);
    cJSON_Delete(files);
    assert_non_null(set);
    return set;
}

static void expect_upload(const pt_upload_set *set, const char *path, int digit) {
    assert_string_equal(pt_json_string(pt_upload_set_hashes(set), path, ""), hash_of(digit));
    assert_non_null(pt_json_get(pt_upload_set_files(set), path));
}

TEST(a_merge_takes_the_upper_upload_and_does_not_retain_the_replaced_one) {
    pt_error err;
    pt_upload_set *under = set_of("a", 0, "b", 1), *over = set_of("./b", 2, "c", 2);
    pt_upload_set *merged = pt_upload_set_merge(under, over, &err);
    pt_upload_set_release(under);
    pt_upload_set_release(over);
    assert_int_equal(cJSON_GetArraySize(pt_upload_set_hashes(merged)), 3);
    expect_upload(merged, "a", 0);
    expect_upload(merged, "b", 2);
    expect_upload(merged, "c", 2);
    assert_int_equal(uploads->retained_bytes, 101);
    pt_upload_set_release(merged);
    assert_int_equal(uploads->retained_bytes, 0);
}

TEST(a_subset_retains_only_the_listed_paths) {
    pt_error err;
    pt_map paths = {0};
    pt_upload_set *whole = set_of("a", 0, "maps/b", 1);
    pt_upload_set *empty = pt_upload_set_subset(whole, &paths, &err);
    assert_true(pt_map_put(&paths, "maps/b", 0, &err));
    assert_true(pt_map_put(&paths, "from an asset root", 1, &err));
    pt_upload_set *subset = pt_upload_set_subset(whole, &paths, &err);
    pt_upload_set_release(whole);
    assert_non_null(empty);
    assert_int_equal(cJSON_GetArraySize(pt_upload_set_files(empty)), 0);
    assert_int_equal(cJSON_GetArraySize(pt_upload_set_files(subset)), 1);
    expect_upload(subset, "maps/b", 1);
    assert_int_equal(uploads->retained_bytes, 10);
    pt_upload_set_release(subset);
    pt_upload_set_release(empty);
    pt_map_free(&paths);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_merge_takes_the_upper_upload_and_does_not_retain_the_replaced_one),
        cmocka_unit_test(a_subset_retains_only_the_listed_paths),
    };
    return cmocka_run_group_tests(tests, fill_index, destroy_index);
}
