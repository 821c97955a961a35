/* The environment of the fuzz targets. The linker hands the daemon's calls of some functions to
 * this file, so that the importer runs in this process, under a small limit on memory. */
#include "base/log.h"
#include "base/parallel.h"
#include "daemon/import/worker/image/image.h"
#include "daemon/store/checkpoint_directory.h"
#include "protocol/catalog.h"
#include "tests/fuzz/scenes.h"
#include "tests/fuzz/service.h"

#include <dirent.h>
#include <ftw.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { MOST_SECONDS = 20, MOST_IMPORT_BYTES = 1 << 22 };

static char folder[PATH_MAX];
static _Thread_local bool importing;
const pt_import_policy fuzz_policy = {.roots = (const char *const[]){folder},
                                      .root_count = 1,
                                      .max_triangles = 2000,
                                      .max_objects = 500,
                                      .max_texture_pixels = 4096,
                                      .max_import_bytes = MOST_IMPORT_BYTES};
pt_buffer fuzz_given_reply;

void fuzz_fail(const char *file, int line, const char *claim, const char *detail) {
    fprintf(stderr, "%s:%d: error: this does not hold: %s\n%s\n", file, line, claim, detail);
    abort();
}

// NOLINTBEGIN(bugprone-reserved-identifier)
const char *__asan_default_options(void) {
    return "allocator_may_return_null=1:max_allocation_size_mb=256:handle_abort=1";
}

void *__real_pt_alloc(size_t count, size_t size, pt_error *err);
void *__real_pt_arena_alloc(pt_arena *arena, size_t count, size_t size, pt_error *err);

static bool may_allocate(size_t count, size_t size, pt_error *err) {
    return !importing || (double)count * (double)size <= MOST_IMPORT_BYTES ||
           pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory");
}

void *__wrap_pt_alloc(size_t count, size_t size, pt_error *err) {
    return may_allocate(count, size, err) ? __real_pt_alloc(count, size, err) : NULL;
}

void *__wrap_pt_arena_alloc(pt_arena *arena, size_t count, size_t size, pt_error *err) {
    char *items =
        may_allocate(count, size, err) ? __real_pt_arena_alloc(arena, count, size, err) : NULL;
#ifdef __SANITIZE_ADDRESS__
    /* The arena's padding is poisoned, as it would hide a short overrun. */
    if (items) {
        char *end = items + count * size;
        ASAN_POISON_MEMORY_REGION(end,
                                  (char *)arena->blocks + malloc_usable_size(arena->blocks) - end);
    }
#endif
    return items;
}

/* OpenEXR allocates whatever a header asks for, and ASan's `new` aborts where it should throw. */
bool __wrap_pt_decode_exr(pt_decoding *decoding, pt_error *err) {
    (void)decoding;
    return pt_fail(err, PT_E_BAD_FILE, "EXR is not fuzzed");
}

static bool read_reply(const pt_buffer *reply, const pt_import_file *files, size_t count,
                       pt_imported *result, pt_error *err) {
    void *copy = pt_arena_alloc(&result->arena, reply->size, 1, err);
    return copy && pt_import_read_reply(memcpy(copy, reply->data, reply->size), reply->size, files,
                                        count, result, err);
}

bool __wrap_pt_import(const pt_import_policy *policy, const char *from, const pt_import_file *files,
                      size_t count, const atomic_bool *cancelled, pt_imported *result,
                      pt_error *err) {
    (void)cancelled;
    if (!count || fuzz_given_reply.size)
        return !count || read_reply(&fuzz_given_reply, files, count, result, err);
    cJSON *request = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(request, "files");
    cJSON_AddStringToObject(request, "folder", from ? from : "");
    for (size_t i = 0; i < count; i++) {
        cJSON *file = cJSON_CreateObject();
        cJSON_AddStringToObject(file, "path", files[i].path);
        cJSON_AddStringToObject(file, "kind", files[i].kind);
        pt_json_push(list, file);
    }
    int channel = memfd_create("reply", 0);
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&one_at_a_time);
    importing = true;
    REQUIRE(pt_import_answer(request, policy, channel));
    importing = false;
    pthread_mutex_unlock(&one_at_a_time);
    pt_buffer reply = {0};
    off_t size = lseek(channel, 0, SEEK_END);
    REQUIRE(pread(channel, pt_buffer_extend(&reply, (size_t)size), (size_t)size, 0) == size);
    /* Whatever the file was, the importer's own reply must pass the daemon's checks. */
    REQUIRE_OK(read_reply(&reply, files, count, result, err), *err);
    close(channel);
    pt_buffer_free(&reply);
    cJSON_Delete(request);
    return true;
}
// NOLINTEND(bugprone-reserved-identifier)

const char *fuzz_write(const char *name, const void *data, size_t size) {
    static char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    unlink(path); /* Some file systems wait for the disk after a file has been cut short. */
    FILE *file = fopen(path, "wb");
    REQUIRE(file && (!size || fwrite(data, size, 1, file) == 1) && fclose(file) == 0);
    return path;
}

void fuzz_read_folder(const char *name, pt_buffer *files) {
    char path[PATH_MAX];
    struct dirent **entries = NULL;
    snprintf(path, sizeof path, FUZZ_SEEDS "/%s", name);
    int count = scandir(path, &entries, NULL, alphasort);
    REQUIRE(count > 2);
    for (int i = 0; i < count; i++) {
        fuzz_file file = {0};
        pt_error err;
        snprintf(file.name, sizeof file.name, "%s", entries[i]->d_name);
        snprintf(path, sizeof path, FUZZ_SEEDS "/%s/%s", name, file.name);
        free(entries[i]);
        if (file.name[0] == '.')
            continue;
        REQUIRE_OK(pt_read_stored_file(path, SIZE_MAX, &file.bytes, &err), err);
        pt_buffer_append(files, &file, sizeof file);
    }
    free((void *)entries);
}

void fuzz_free_files(pt_buffer *files) {
    for (uint32_t i = 0; i < PT_ITEM_COUNT(*files, fuzz_file); i++)
        pt_buffer_free(&PT_ITEMS(*files, fuzz_file)[i].bytes);
    pt_buffer_free(files);
}

static void give_up(int number) {
    static const char message[] = "error: this input takes too long\n";
    (void)number;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

bool fuzz_run(const fuzz_target *target, const char *data, size_t size) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = MOST_SECONDS}, NULL);
    bool accepted = target->run(data, size);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    return accepted;
}

void fuzz_start(void) {
    char pattern[PATH_MAX];
    pt_error err;
    pt_buffer assets = {0};
    snprintf(pattern, sizeof pattern, "%s/photond-fuzz-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    REQUIRE(mkdtemp(pattern) && realpath(pattern, folder) && sodium_init() >= 0);
    REQUIRE_OK(pt_catalog_load(&err), err);
    signal(SIGPROF, give_up);
    pt_set_thread_count(1);
    pt_log_set_level(PT_LOG_ERROR);
    fuzz_read_folder("assets", &assets);
    for (uint32_t i = 0; i < PT_ITEM_COUNT(assets, fuzz_file); i++) {
        const fuzz_file *file = &PT_ITEMS(assets, fuzz_file)[i];
        fuzz_write(file->name, file->bytes.data, file->bytes.size);
    }
    fuzz_free_files(&assets);
    fuzz_scenes_start();
    fuzz_service_start();
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

void fuzz_stop(void) {
    fuzz_service_stop();
    fuzz_scenes_stop();
    pt_catalog_unload();
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}
