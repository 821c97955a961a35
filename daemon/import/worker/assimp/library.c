/* Loads assimp and has it parse a file from memory. The library is loaded only when a model needs
 * it, so the daemon starts and runs without it. */
#include "daemon/import/worker/assimp/library.h"

#include "daemon/import/worker/assimp/assimp.h"

#include <assimp/cfileio.h>
#include <assimp/config.h>
#include <assimp/postprocess.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define IGNORE_LEAKS(ignore) ((ignore) ? __lsan_disable() : __lsan_enable())
#else
#define IGNORE_LEAKS(ignore) ((void)0)
#endif

static void *library;
static char load_error[512];

static void note_load_error(void) {
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe, in glibc. */
    snprintf(load_error, sizeof load_error, "%s", dlerror());
}

void pt_assimp_load(void) {
    if (library || load_error[0])
        return;
    library = dlopen(PT_ASSIMP_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        note_load_error();
}

static bool load_library(pt_assimp *a, pt_error *err) {
    pt_assimp_load();
    bool loaded = library != NULL;
#define FIND(name) loaded = loaded && (a->name = (__typeof__(a->name))dlsym(library, #name));
    PT_ASSIMP_FUNCTIONS(FIND)
#undef FIND
    if (library && !loaded)
        note_load_error();
    return loaded || pt_bad_file(err,
                                 "FBX and DAE files need assimp, which cannot be loaded (%s); "
                                 "install it, or convert the model to glTF",
                                 load_error);
}

/* The file system that assimp sees holds only the model. assimp merely names the textures, and they
 * are read through the asset roots like any side file. */
typedef struct {
    struct aiFile procedures;
    const pt_asset *asset;
    size_t at;
} open_file;

typedef struct {
    struct aiFileIO procedures;
    const char *name;
    const pt_asset *asset;
    pt_arena *arena;
} file_system;

static size_t read_bytes(struct aiFile *handle, char *out, size_t size, size_t count) {
    open_file *file = (open_file *)handle;
    count = size ? PT_MIN(count, (file->asset->size - file->at) / size) : 0;
    memcpy(out, file->asset->data + file->at, count * size);
    file->at += count * size;
    return count;
}

static size_t tell(struct aiFile *handle) {
    return ((open_file *)handle)->at;
}

static size_t size_of(struct aiFile *handle) {
    return ((open_file *)handle)->asset->size;
}

static aiReturn seek(struct aiFile *handle, size_t offset, enum aiOrigin origin) {
    offset += origin == aiOrigin_CUR ? tell(handle) : origin == aiOrigin_END ? size_of(handle) : 0;
    if (offset > size_of(handle))
        return aiReturn_FAILURE;
    ((open_file *)handle)->at = offset;
    return aiReturn_SUCCESS;
}

static struct aiFile *open_model(struct aiFileIO *handle, const char *name, const char *mode) {
    file_system *system = (file_system *)handle;
    pt_error err;
    open_file *file = strcmp(name, system->name) == 0 && mode[0] == 'r'
                          ? pt_arena_alloc(system->arena, 1, sizeof *file, &err)
                          : NULL;
    if (file)
        *file = (open_file){.procedures = {.ReadProc = read_bytes,
                                           .TellProc = tell,
                                           .FileSizeProc = size_of,
                                           .SeekProc = seek},
                            .asset = system->asset};
    return (struct aiFile *)file;
}

static void close_model(struct aiFileIO *system, struct aiFile *file) {
    (void)system;
    (void)file;
}

/* Only assimp's log tells when it leaves something out. Those lines become warnings, and the rest
 * of the log, which is of no use to a user, is dropped. */
static void warn_of_omissions(const char *line, char *reader) {
    static const char *const phrases[] = {"Skipping.",
                                          "Unable to resolve reference",
                                          "Orthographic cameras",
                                          "failed to convert source",
                                          "length of input data",
                                          "ignoring vertex data",
                                          "ignoring material assignments",
                                          "Expected different index count"};
    const char *text = strstr(line, ": ");
    for (size_t i = 0; text && i < PT_COUNT(phrases); i++)
        if (strstr(text, phrases[i]))
            pt_reader_warn((pt_reader *)reader, "%.*s", (int)strcspn(text + 2, "\n"), text + 2);
}

bool pt_assimp_parse(pt_assimp *a, const pt_asset *file, pt_error *err) {
    if (!load_library(a, err))
        return false;
    /* assimp sniffs the content only if several of its importers claim the extension, and only one
     * claims each of these. So no file reaches any of its other importers. */
    file_system system = {.procedures = {.OpenProc = open_model, .CloseProc = close_model},
                          .name = a->is_fbx ? "model.fbx" : "model.dae",
                          .asset = file,
                          .arena = &a->reader->arena};
    struct aiLogStream log = {.callback = warn_of_omissions, .user = (char *)a->reader};
    struct aiPropertyStore *options = a->aiCreatePropertyStore();
    a->aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_NO_SKELETON_MESHES, 1);
    a->aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_COLLADA_USE_COLLADA_NAMES, 1);
    a->aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_EMBEDDED_TEXTURES_LEGACY_NAMING, 1);
    a->aiSetImportPropertyInteger(options, AI_CONFIG_IMPORT_FBX_READ_WEIGHTS, 0);
    a->aiAttachLogStream(&log);
    IGNORE_LEAKS(true); /* assimp leaks when it refuses a file. */
    a->scene = a->aiImportFileExWithProperties(system.name, aiProcess_GenBoundingBoxes,
                                               &system.procedures, options);
    IGNORE_LEAKS(false);
    a->aiDetachLogStream(&log);
    a->aiReleasePropertyStore(options);
    if (a->scene)
        return true;
    const char *cause = a->aiGetErrorString();
    return pt_fail(err, strstr(cause, "bad_alloc") ? PT_E_OUT_OF_MEMORY : PT_E_BAD_FILE,
                   "it cannot be read as %s: %.400s", a->is_fbx ? "FBX 7" : "COLLADA", cause);
}
