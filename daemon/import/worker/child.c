/* The child process: reads the request, imports each file, and writes the reply. */
#include "daemon/import/importer.h"

#include "base/text.h"
#include "daemon/import/worker/child_memory.h"
#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/obj/mtl.h"
#include "daemon/import/worker/reader.h"
#include "daemon/import/worker/uploaded.h"

#include <fcntl.h>
#include <meshoptimizer.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

/* So that no reader has to check what cJSON or meshoptimizer allocates. */
static void *allocate_or_exit(size_t size) {
    void *memory = malloc(size);
    pt_need_memory(memory != NULL);
    return memory;
}

static void lower_limit(int resource, uint64_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0)
        most = PT_MIN(most, limit.rlim_cur);
    setrlimit(resource, &(struct rlimit){most, most});
}

/* If the machine runs out of memory, the kernel is to end this process and not the daemon. */
static bool volunteer(void) {
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    bool done = file >= 0 && write(file, "1000", 4) == 4;
    if (file >= 0)
        close(file);
    return done;
}

static void limit_self(const pt_import_policy *policy) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    signal(SIGXFSZ, SIG_IGN);
    volunteer();
    lower_limit(RLIMIT_FSIZE, policy->max_import_bytes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    lower_limit(RLIMIT_DATA,
                policy->max_import_bytes); /* A sanitizer's shadow memory would count. */
#endif
    lower_limit(RLIMIT_CORE, 0);
}

/* Whatever a parser makes of UTF-16, this is the cause. Returns false. */
static bool blame_utf16(const pt_asset *file, pt_error *err) {
    return pt_is_utf16(file) && pt_bad_file(err, PT_UTF16_ADVICE);
}

static bool read_model(pt_reader *reader, const char *path, const pt_asset *file, pt_error *err) {
    static const struct {
        const char *extension;
        bool (*read)(pt_reader *, const pt_asset *, pt_error *);
    } formats[] = {{".gltf", pt_read_gltf}, {".glb", pt_read_gltf}, {".obj", pt_read_obj},
                   {".ply", pt_read_ply},   {".stl", pt_read_stl},  {".fbx", pt_read_fbx},
                   {".dae", pt_read_dae}};
    for (size_t i = 0; i < PT_COUNT(formats); i++) {
        if (!pt_has_extension(path, formats[i].extension))
            continue;
        if (!formats[i].read(reader, file, err))
            return blame_utf16(file, err);
        if (!reader->triangles)
            pt_reader_warn(reader, "it has no triangles");
        if (!pt_reader_decode_pictures(reader, false, err))
            return false;
        return pt_mtl_settle_bump_maps(reader, err);
    }
    return pt_bad_file(err,
                       "a model's name must end in .gltf, .glb, .obj, .ply, .stl, .fbx or .dae");
}

static bool read_file(pt_reader *reader, const cJSON *wanted, const char *folder, cJSON *model,
                      pt_error *err) {
    const char *path = pt_json_string(wanted, "path", "");
    pt_asset file;
    if (!pt_asset_read(reader->policy, folder, path, &reader->arena, &file, err) ||
        !(reader->folder = pt_folder_of(file.path, &reader->arena, err)))
        return false;
    if (!file.size)
        return pt_bad_file(err, "the file is empty");
    pt_reader_hash(reader, &file);
    /* A link's target may have another extension, or none. */
    const char *extension = strrchr(path, '.');
    bool same_format = !extension || pt_has_extension(file.path, extension);
    cJSON_AddStringToObject(model, "path",
                            same_format ? pt_asset_short_path(reader->policy, file.path) : path);
    cJSON_AddStringToObject(model, "folder", reader->folder);
    if (pt_json_is(wanted, "kind", "document"))
        return pt_json_add(model, "document", pt_json_parse(file.data, file.size, err)) ||
               blame_utf16(&file, err);
    if (pt_json_is(wanted, "kind", "model"))
        return read_model(reader, path, &file, err);
    pt_reader_queue_picture(reader, NULL, file.data, file.size);
    return pt_reader_decode_pictures(reader, true, err);
}

static cJSON *import_file(const pt_import_policy *policy, pt_reply_store *store,
                          const cJSON *wanted, const char *folder) {
    cJSON *model = cJSON_CreateObject();
    pt_reader reader = {.policy = policy,
                        .store = store,
                        .warnings = cJSON_AddArrayToObject(model, "warnings"),
                        .nodes = cJSON_AddArrayToObject(model, "nodes"),
                        .meshes = cJSON_AddArrayToObject(model, "meshes"),
                        .materials = cJSON_AddArrayToObject(model, "materials"),
                        .pictures = cJSON_AddArrayToObject(model, "pictures"),
                        .cameras = cJSON_AddArrayToObject(model, "cameras"),
                        .lights = cJSON_AddArrayToObject(model, "lights"),
                        .variants = cJSON_AddArrayToObject(model, "variants"),
                        .skins = cJSON_AddArrayToObject(model, "skins"),
                        .animations = cJSON_AddArrayToObject(model, "animations"),
                        .light_scale = 1};
    crypto_generichash_init(&reader.hash, NULL, 0, crypto_generichash_BYTES);
    pt_error err = {0};
    if (read_file(&reader, wanted, folder, model, &err)) {
        unsigned char digest[crypto_generichash_BYTES];
        char text[PT_HASH_TEXT];
        crypto_generichash_final(&reader.hash, digest, sizeof digest);
        cJSON_AddStringToObject(model, "hash",
                                sodium_bin2hex(text, sizeof text, digest, sizeof digest));
        cJSON_AddNumberToObject(model, "light_scale", reader.light_scale);
    } else {
        if (err.kind == PT_E_OUT_OF_MEMORY)
            pt_import_out_of_memory(policy, &err);
        pt_error_prepend(&err, "%s", pt_json_string(wanted, "path", ""));
        cJSON_Delete(model);
        model = cJSON_CreateObject();
        cJSON_AddStringToObject(model, "error", err.message);
        cJSON_AddNumberToObject(model, "kind", err.kind == PT_E_PARSE ? PT_E_BAD_FILE : err.kind);
    }
    pt_buffer_free(&reader.queued_pictures);
    pt_arena_free(&reader.arena);
    return model;
}

static cJSON *take_request(pt_arena *arena) {
    pt_error err;
    off_t size = lseek(PT_IMPORT_DESCRIPTOR, 0, SEEK_END);
    char *text = size > 0 ? pt_arena_alloc(arena, (size_t)size, 1, &err) : NULL;
    if (!text || pread(PT_IMPORT_DESCRIPTOR, text, (size_t)size, 0) != size ||
        ftruncate(PT_IMPORT_DESCRIPTOR, 0) != 0)
        return NULL;
    return pt_json_parse(text, (size_t)size, &err);
}

bool pt_import_answer(const cJSON *request, const pt_import_policy *policy, int descriptor) {
    pt_reply_store store = {.descriptor = descriptor};
    cJSON *manifest = cJSON_CreateArray();
    const cJSON *wanted = NULL;
    cJSON_ArrayForEach (wanted, pt_json_get(request, "files"))
        pt_json_push(manifest,
                     import_file(policy, &store, wanted, pt_json_string(request, "folder", "")));
    pt_buffer text = {0};
    pt_json_print(&text, manifest);
    uint64_t size = text.size;
    pt_buffer_append(&text, &size, sizeof size);
    pt_reply_store_add(&store, text.data, text.size);
    bool complete = !text.failed && !store.failed;
    pt_uploaded_forget();
    pt_buffer_free(&text);
    cJSON_Delete(manifest);
    return complete;
}

int pt_import_child(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate_or_exit, free});
    meshopt_setAllocator(allocate_or_exit, free);
    pt_arena arena = {0};
    pt_error err;
    cJSON *request = take_request(&arena);
    const cJSON *listed = pt_json_get(request, "roots"), *root = NULL;
    const char **roots =
        pt_arena_alloc(&arena, (size_t)cJSON_GetArraySize(listed), sizeof *roots, &err);
    bool answered = false;
    if (request && roots && sodium_init() >= 0) {
        pt_import_policy policy = {
            .roots = roots,
            .uploads = pt_json_get(request, "uploads"),
            .max_objects = (uint64_t)pt_json_number(request, "max_objects", PT_MAX_OBJECTS),
            .max_triangles = (uint64_t)pt_json_number(request, "max_triangles", 0),
            .max_texture_pixels = (uint64_t)pt_json_number(request, "max_texture_pixels", 0),
            .max_import_bytes = (uint64_t)pt_json_number(request, "max_import_bytes", 0)};
        cJSON_ArrayForEach (root, listed)
            roots[policy.root_count++] = root->valuestring;
        limit_self(&policy);
        answered = pt_import_answer(request, &policy, PT_IMPORT_DESCRIPTOR);
    }
    cJSON_Delete(request);
    pt_arena_free(&arena);
    return answered ? EXIT_SUCCESS : EXIT_FAILURE;
}
