/* What a model depends on, through real imports: this program is its own child process. */
#include "daemon/import/importer.h"
#include "daemon/import/worker/dependency_log.h"
#include "tests/unit/testing.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TRIANGLE "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"

/* The working directory has the two asset roots, "first" and "second", and the stored uploads. */
static char home[PATH_MAX], roots[2][PATH_MAX + 16];
static pt_imported imported;
static atomic_bool never_cancelled;

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static pt_import_policy policy_with(const char *uploads) {
    static const char *const paths[] = {roots[0], roots[1]};
    static cJSON *parsed;
    cJSON_Delete(parsed);
    parsed = uploads ? cJSON_Parse(uploads) : NULL;
    return (pt_import_policy){.roots = paths,
                              .root_count = 2,
                              .max_triangles = 100,
                              .max_objects = 100,
                              .max_import_bytes = 1 << 30,
                              .max_import_seconds = 600,
                              .uploads = parsed};
}

static bool is_recent(const pt_model *model) {
    for (uint32_t i = 0; i < model->dependencies.count; i++)
        if (model->dependencies.items[i].kind == PT_DEPENDS_RECENT_DISK)
            return true;
    return false;
}

/* Imports a model until its files are old enough for their stamps to count. */
static const pt_model *import(const char *path, const char *uploads) {
    pt_import_policy policy = policy_with(uploads);
    for (;; usleep(20000)) {
        pt_error err;
        pt_imported_free(&imported);
        if (!pt_import(&policy, NULL, &(pt_import_file){.path = path, .kind = "model"}, 1,
                       &never_cancelled, &imported, &err))
            fail_msg("%s", err.message);
        assert_int_equal(pt_model_disk_unchanged(imported.models), !is_recent(imported.models));
        if (!is_recent(imported.models))
            break;
    }
    return imported.models;
}

static bool same_under(const pt_model *model, const char *uploads) {
    pt_import_policy policy = policy_with(uploads);
    return pt_model_uploads_unchanged(model, &policy);
}

TEST(a_rewritten_side_file_shows_even_with_its_old_size_and_mtime) {
    write_file("first/a.obj", "mtllib a.mtl\n" TRIANGLE);
    write_file("first/a.mtl", "newmtl a\n");
    const pt_model *model = import("a.obj", NULL);
    write_file("first/unrelated", "");
    assert_true(pt_model_disk_unchanged(model));
    struct stat old;
    assert_int_equal(stat("first/a.mtl", &old), 0);
    write_file("first/a.mtl", "newmtl b\n");
    assert_int_equal(
        utimensat(AT_FDCWD, "first/a.mtl", (struct timespec[]){old.st_atim, old.st_mtim}, 0), 0);
    assert_false(pt_model_disk_unchanged(model));
}

static void assert_unresolved(const pt_model *model, const char *expected) {
    char *text = cJSON_PrintUnformatted(model->unresolved);
    assert_string_equal(text, expected);
    free(text);
}

TEST(each_reference_that_was_given_up_is_listed_once) {
    write_file("first/u.obj", "mtllib u.mtl lost.mtl\n" TRIANGLE);
    write_file("first/u.mtl", "newmtl a\nmap_Kd m\\x.png\nmap_Ke m\\x.png\nmap_Ks ../y.png\n");
    assert_unresolved(import("u.obj", NULL), "[{\"reference\":\"m\\\\x.png\",\"path\":\"m/x.png\"},"
                                             "{\"reference\":\"../y.png\",\"path\":null},"
                                             "{\"reference\":\"lost.mtl\",\"path\":\"lost.mtl\"}]");
    assert_unresolved(import("no/u.obj", NULL),
                      "[{\"reference\":\"no/u.obj\",\"path\":\"no/u.obj\"}]");
}

TEST(a_file_that_appears_shows_in_any_spelling_or_root) {
    const pt_model *model = import("b.obj", NULL);
    assert_int_equal(model->error.kind, PT_E_NOT_FOUND);
    assert_int_equal(cJSON_GetArraySize(model->uploads_used), 0);
    write_file("second/B.OBJ", TRIANGLE);
    assert_false(pt_model_disk_unchanged(model));
    model = import("B.OBJ", NULL);
    assert_int_equal(model->error.kind, PT_OK);
    write_file("first/B.OBJ", TRIANGLE);
    assert_false(pt_model_disk_unchanged(model));
}

TEST(a_side_file_whose_name_is_not_utf8_is_followed) {
    write_file("first/c.obj", "mtllib caf\xe9.mtl\n" TRIANGLE);
    write_file("first/caf\xe9.mtl", "newmtl a\n");
    const pt_model *model = import("c.obj", NULL);
    write_file("first/caf\xe9.mtl", "newmtl b\n");
    assert_false(pt_model_disk_unchanged(model));
}

TEST(a_link_that_leads_to_another_name_of_the_same_file_shows) {
    write_file("first/d.obj", TRIANGLE);
    assert_int_equal(link("first/d.obj", "second/d.obj"), 0);
    assert_int_equal(symlink("d.obj", "first/link.obj"), 0);
    const pt_model *model = import("link.obj", NULL);
    assert_int_equal(unlink("first/link.obj"), 0);
    assert_int_equal(symlink("../second/d.obj", "first/link.obj"), 0);
    assert_false(pt_model_disk_unchanged(model));
}

TEST(a_model_from_disk_depends_only_on_uploads_that_would_hide_its_files) {
    write_file("first/e.obj", "mtllib e.mtl\n" TRIANGLE);
    write_file("first/e.mtl", "newmtl a\n");
    const pt_model *model = import("e.obj", NULL);
    assert_true(same_under(model, NULL));
    assert_true(same_under(model, "{\"other.obj\":\"x\",\"f.mtl\":\"y\"}"));
    assert_false(same_under(model, "{\"e.obj\":\"x\"}"));
    assert_false(same_under(model, "{\"e.mtl\":\"x\"}"));
    assert_false(same_under(model, "{\"E.MTL\":\"x\"}"));
}

TEST(a_model_from_uploads_depends_on_those_that_it_read) {
    write_file("model", "mtllib F.MTL\n" TRIANGLE);
    write_file("library", "newmtl a\n");
    const pt_model *model =
        import("f.obj", "{\"f.obj\":\"model\",\"f.mtl\":\"library\",\"g\":\"x\"}");
    assert_int_equal(cJSON_GetArraySize(model->uploads_used), 2);
    assert_string_equal(model->uploads_used->child->valuestring, "f.obj");
    assert_string_equal(model->uploads_used->child->next->valuestring, "f.mtl");
    assert_true(
        same_under(model, "{\"f.mtl\":\"library\",\"f.obj\":\"model\",\"g\":\"y\",\"h\":\"z\"}"));
    assert_false(same_under(model, "{\"f.obj\":\"model\",\"f.mtl\":\"x\"}"));
    assert_false(same_under(model, "{\"f.obj\":\"model\",\"f.mtl\":\"library\",\"F.mtl\":\"x\"}"));
    assert_false(same_under(model, "{\"f.obj\":\"model\"}"));
    assert_false(same_under(model, NULL));
    assert_int_equal(utimensat(AT_FDCWD, "model", NULL, 0), 0);
    assert_true(pt_model_disk_unchanged(model));
    assert_true(pt_imported_bytes(&imported) > imported.mapping_size + sizeof *model);
}

TEST(a_stamp_that_a_later_write_could_share_is_recent) {
    uint64_t now = (uint64_t)time(NULL);
    assert_true(pt_disk_observe((pt_file_stamp){.ctime_seconds = now + 3600}).is_recent);
    assert_false(pt_disk_observe((pt_file_stamp){.ctime_seconds = now - 3}).is_recent);
    assert_false(pt_disk_observe((pt_file_stamp){.ctime_seconds = now - 1, .ctime_nanoseconds = 1})
                     .is_recent);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static int make_folders(void **state) {
    (void)state;
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/photond-test-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_non_null(mkdtemp(pattern));
    assert_non_null(realpath(pattern, home));
    snprintf(roots[0], sizeof roots[0], "%s/first", home);
    snprintf(roots[1], sizeof roots[1], "%s/second", home);
    assert_int_equal(mkdir(roots[0], 0700), 0);
    assert_int_equal(mkdir(roots[1], 0700), 0);
    return chdir(home);
}

static int remove_folders(void **state) {
    (void)state;
    pt_imported_free(&imported);
    return nftw(home, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], PT_IMPORT_ARGUMENT) == 0)
        return pt_import_child();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rewritten_side_file_shows_even_with_its_old_size_and_mtime),
        cmocka_unit_test(each_reference_that_was_given_up_is_listed_once),
        cmocka_unit_test(a_file_that_appears_shows_in_any_spelling_or_root),
        cmocka_unit_test(a_side_file_whose_name_is_not_utf8_is_followed),
        cmocka_unit_test(a_link_that_leads_to_another_name_of_the_same_file_shows),
        cmocka_unit_test(a_model_from_disk_depends_only_on_uploads_that_would_hide_its_files),
        cmocka_unit_test(a_model_from_uploads_depends_on_those_that_it_read),
        cmocka_unit_test(a_stamp_that_a_later_write_could_share_is_recent),
    };
    return cmocka_run_group_tests(tests, make_folders, remove_folders);
}
