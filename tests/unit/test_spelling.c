/* Which names the importer takes for one, and the patterns by which a client finds them. */
#include "base/memory.h"
#include "base/path.h"
#include "daemon/import/spelling.h"
#include "tests/unit/testing.h"

#include <fnmatch.h>

static bool is_found_as(const char *sought, const char *name) {
    pt_error err;
    pt_spellings spellings = {0};
    const char *found = NULL;
    assert_true(pt_spellings_add(&spellings, name, &err));
    assert_true(pt_spellings_find(&spellings, sought, &found, &err));
    pt_spellings_free(&spellings);
    return found != NULL;
}

static bool fits_pattern_of(const char *sought, const char *name) {
    pt_buffer pattern = {0};
    pt_spelling_pattern(sought, &pattern);
    bool fits = fnmatch(pattern.data, name, FNM_CASEFOLD | FNM_PATHNAME) == 0;
    pt_buffer_free(&pattern);
    return fits;
}

TEST(spellings_of_one_name_find_each_other_and_fit_each_others_patterns) {
    static const char *const pairs[][2] = {
        {"maps/Wall.PNG", "MAPS/wall.png"},
        {"caf\u00e9.png", "cafe\u0301.png"},
        {"CAF\u00c9.png", "cafe\u0301.png"},
        {"caf\xe9.png", "cafe\u0301.png"},
        {"vi\u1ec7t/a", "vie\u0302\u0323t/A"}, /* Two marks, not in canonical order. */
        {"\u0419", "\u0438\u0306"},
        {"\u304c.png", "\u304b\u3099.png"},
        {"\ud55c", "\u1112\u1161\u11ab"},
        {"a[1]?*.png", "A[1]?*.png"},
    };
    for (size_t i = 0; i < PT_COUNT(pairs); i++) {
        for (int side = 0; side < 2; side++) {
            assert_true(is_found_as(pairs[i][side], pairs[i][!side]));
            assert_true(fits_pattern_of(pairs[i][side], pairs[i][!side]));
        }
    }
}

TEST(other_accents_and_letters_are_other_names) {
    static const char *const pairs[][2] = {{"caf\u00e9", "caf\u00e8"}, {"cafe\u0301", "cafe\u0300"},
                                           {"caf\xe9", "caf\u00e8"},   {"caf\u00e9", "cafe"},
                                           {"Ma\u00dfe", "Masse"},     {"m\u00b2", "m2"}};
    for (size_t i = 0; i < PT_COUNT(pairs); i++) {
        assert_false(is_found_as(pairs[i][0], pairs[i][1]));
        assert_false(is_found_as(pairs[i][1], pairs[i][0]));
    }
}

TEST(the_closest_spelling_wins_in_any_order) {
    static const char *const names[] = {"CAF\u00c9", "cafe\u0301"};
    for (int first = 0; first < 2; first++) {
        pt_error err;
        pt_spellings spellings = {0};
        const char *found = NULL;
        assert_true(pt_spellings_add(&spellings, names[first], &err));
        assert_true(pt_spellings_add(&spellings, names[!first], &err));
        assert_true(pt_spellings_find(&spellings, "caf\u00e9", &found, &err));
        assert_string_equal(found, names[1]);
        pt_spellings_free(&spellings);
    }
}

TEST(a_path_climbs_as_high_as_its_highest_point) {
    assert_int_equal(pt_path_climb("a/./b/../c"), 0);
    assert_int_equal(pt_path_climb("a/../../b/c/.."), 1);
    assert_int_equal(pt_path_climb("..\\\\..//.../../x"), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_of_one_name_find_each_other_and_fit_each_others_patterns),
        cmocka_unit_test(other_accents_and_letters_are_other_names),
        cmocka_unit_test(the_closest_spelling_wins_in_any_order),
        cmocka_unit_test(a_path_climbs_as_high_as_its_highest_point)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
