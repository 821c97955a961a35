/* The table of options, and reading them from the defaults, the file and the flags. */
#include "daemon/service/config.h"

#include "base/text.h"
#include "daemon/import/worker/assets.h"

#include <errno.h>
#include <ini.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* One source of settings: the defaults, the file or the flags. */
typedef struct {
    pt_config *config;
    const char *folder;              /* Where relative paths start; NULL for the working folder. */
    bool has_given[PT_MOST_OPTIONS]; /* By index in `options`. */
    bool repeats;                    /* This source has given the current option before. */
    pt_error *err;
    bool failed;
} config_source;

static const char *resolve_path(const config_source *source, const char *path) {
    bool joined = source->folder && path[0] != '/';
    return pt_arena_printf(&source->config->arena, source->err, "%s%s%s",
                           joined ? source->folder : "", joined ? "/" : "", path);
}

/* A list from a later source replaces the earlier one. */
static bool add_to_list(config_source *source, pt_buffer *list, const void *item, size_t size) {
    if (!source->repeats)
        pt_buffer_truncate(list, 0);
    source->repeats = true;
    pt_buffer_append(list, item, size);
    return pt_buffer_check(list, source->err);
}

static bool set_listen(config_source *source, const char *value) {
    pt_address address;
    if (pt_starts_with(value, "unix:") && value[strlen("unix:")]) {
        const char *path = resolve_path(source, value + strlen("unix:"));
        value = path ? pt_arena_printf(&source->config->arena, source->err, "unix:%s", path) : NULL;
    }
    if (!value || !pt_address_parse(value, &address, source->err))
        return false;
    return add_to_list(source, &source->config->addresses, &address, sizeof address);
}

static bool set_assets(config_source *source, const char *value) {
    char real[PATH_MAX];
    struct stat status;
    const char *path = resolve_path(source, value);
    if (!path)
        return false;
    if (!realpath(path, real) || stat(real, &status) != 0)
        return pt_fail(source->err, PT_E_IO, "%s: %m", path);
    if (!S_ISDIR(status.st_mode))
        return pt_fail(source->err, PT_E_IO, "%s is not a folder", path);
    const char *root = pt_arena_printf(&source->config->arena, source->err, "%s", real);
    return root && add_to_list(source, &source->config->roots, &root, sizeof root);
}

static bool set_state(config_source *source, const char *value) {
    source->config->state = resolve_path(source, value);
    return source->config->state != NULL;
}

static bool set_device(config_source *source, const char *value) {
    if (!pt_device_check_choice(value, source->err))
        return false;
    source->config->device = pt_arena_printf(&source->config->arena, source->err, "%s", value);
    return source->config->device != NULL;
}

static bool set_token_file(config_source *source, const char *value) {
    const char *path = source->config->token_file = resolve_path(source, value);
    return path && pt_read_token(path, source->config->token, source->err);
}

static bool set_tls_certificate(config_source *source, const char *value) {
    source->config->tls_certificate = resolve_path(source, value);
    return source->config->tls_certificate != NULL;
}

static bool set_oidn_search(config_source *source, const char *value) {
    source->config->oidn_search = strcmp(value, "yes") == 0;
    return source->config->oidn_search || strcmp(value, "no") == 0 ||
           pt_fail(source->err, PT_E_INVALID_PARAMS, "\"%s\" is not yes or no", value);
}

static bool set_oidn_library(config_source *source, const char *value) {
    source->config->oidn_library = resolve_path(source, value);
    return source->config->oidn_library != NULL;
}

static bool set_tls_key(config_source *source, const char *value) {
    source->config->tls_key = resolve_path(source, value);
    return source->config->tls_key != NULL;
}

static bool add_words(config_source *source, pt_buffer *list, const char *value,
                      bool (*check)(const char *word, pt_error *err)) {
    char *rest = pt_arena_printf(&source->config->arena, source->err, "%s", value);
    if (!rest)
        return false;
    for (const char *word = NULL; (word = strsep(&rest, ", "));)
        if (*word && !(check(word, source->err) && add_to_list(source, list, &word, sizeof word)))
            return false;
    return true;
}

static bool check_host(const char *host, pt_error *err) {
    return !strpbrk(host, ":/*") ||
           pt_fail(err, PT_E_INVALID_PARAMS, "\"%s\" is not a host's name alone, with no port",
                   host);
}

static bool check_origin(const char *origin, pt_error *err) {
    const char *host = strstr(origin, "://");
    return (host && host[strlen("://")] && !strpbrk(host + strlen("://"), "/*")) ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "\"%s\" is not an origin such as https://example.org:8443", origin);
}

static bool set_allowed_hosts(config_source *source, const char *value) {
    return add_words(source, &source->config->allowed_hosts, value, check_host);
}

static bool set_allowed_origins(config_source *source, const char *value) {
    return add_words(source, &source->config->allowed_origins, value, check_origin);
}

static bool set_checkpoint_seconds(config_source *source, const char *value) {
    char *end = NULL;
    source->config->checkpoint_seconds = strtod(value, &end);
    return (!*end && !value[strspn(value, "0123456789.")]) ||
           pt_fail(source->err, PT_E_INVALID_PARAMS, "\"%s\" is not a number such as 60 or 0.5",
                   value);
}

static bool set_log_level(config_source *source, const char *value) {
    static const char *const levels[] = {"error", "warning", "info", "debug"};
    for (size_t i = 0; i < PT_COUNT(levels); i++) {
        source->config->log_level = (pt_log_level)i;
        if (strcmp(value, levels[i]) == 0)
            return true;
    }
    return pt_fail(source->err, PT_E_INVALID_PARAMS, "\"%s\" is not error, warning, info or debug",
                   value);
}

typedef struct {
    const char *key, *argument, *default_value, *help;
    bool (*set)(config_source *source, const char *value);
    /* A number has no `set`, but the offset of its uint64_t in pt_config, and a range. */
    size_t offset;
    uint64_t least, most;
} option;

#define TEXT(name, placeholder, initial, text)                                                     \
    {                                                                                              \
        .key = #name, .argument = (placeholder), .default_value = (initial), .help = (text),       \
        .set = set_##name                                                                          \
    }
#define NUMBER(name, member, initial, low, high, text)                                             \
    {                                                                                              \
        .key = (name), .argument = "N", .default_value = (initial), .help = (text),                \
        .offset = offsetof(pt_config, member), .least = (low), .most = (high)                      \
    }

static const option options[] = {
    TEXT(listen, "ADDRESS", NULL,
         "unix:PATH, tcp:HOST:PORT or http:HOST:PORT; repeatable (photond.sock in the runtime "
         "folder)"),
    TEXT(assets, "DIR", NULL,
         "a folder that scenes may be read from; repeatable (the working folder)"),
    TEXT(state, "DIR", NULL, "keeps checkpoints, unfinished views and uploads across restarts"),
    TEXT(device, "DEVICE", "auto", "auto, cpu, cuda or cuda:N; else $PHOTOND_DEVICE"),
    TEXT(token_file, "FILE", NULL, "holds the token that TCP and HTTP clients must give"),
    TEXT(tls_certificate, "FILE", NULL, "a PEM chain, which makes HTTP listeners use TLS"),
    TEXT(tls_key, "FILE", NULL, "its private key"),
    TEXT(oidn_library, "FILE", NULL, "Open Image Denoise 2, in place of the copy that is found"),
    TEXT(oidn_search, "CHOICE", "yes",
         "yes or no: also look for it in conda and Python environments and in Blender"),
    TEXT(allowed_hosts, "NAMES", NULL,
         "more names that HTTP clients may call this machine by; repeatable"),
    TEXT(allowed_origins, "URLS", NULL, "other sites whose pages may use the daemon; repeatable"),
    TEXT(log_level, "LEVEL", "info", "error, warning, info or debug"),
    NUMBER("threads", threads, "0", 0, 512,
           "for CPU rendering, builds and encoding; 0 is every core"),
    TEXT(checkpoint_seconds, "N", "60",
         "between saves of unfinished views to the state folder; 0 saves only at the exit"),
    NUMBER("stall_seconds", stall_seconds, "600", 0, 1 << 24,
           "until a busy device that finishes nothing counts as hung; 0 is never"),
    NUMBER("stranger_seconds", stranger_seconds, "30", 1, 1 << 24,
           "for a client to give the token, or to send its HTTP request"),
    NUMBER("max_device_bytes", max_device_bytes, "0", 0, 1ull << 50,
           "of device memory for scenes and pictures; 0 is all of it"),
    NUMBER("cache_bytes", limits.cache_bytes, "2147483648", 0, 1ull << 50,
           "of host and device memory for files, textures and BVHs that no scene uses now"),
    NUMBER("max_request_bytes", max_request_bytes, "67108864", 1024, 1ull << 31, "in one request"),
    NUMBER("request_quota_bytes", request_quota_bytes, "8589934592", 1 << 20, 1ull << 50,
           "of memory for all requests under way"),
    NUMBER("reply_quota_bytes", limits.reply_quota_bytes, "4294967296", 1 << 20, 1ull << 50,
           "in all replies that wait; past it, clients that do not read are closed"),
    NUMBER("max_connections", max_connections, "4096", 1, 1 << 20, "open at once"),
    NUMBER("max_scenes", limits.max_scenes, "1024", 1, 1 << 20, "resident at once"),
    NUMBER("max_views", limits.max_views, "1024", 1, 1 << 20, "at once"),
    NUMBER("max_pixels", limits.max_pixels, "268435456", 1, 1 << 29, "in one picture"),
    NUMBER("max_triangles", limits.import.max_triangles, "500000000", 1, 1 << 30,
           "stored for one scene"),
    NUMBER("max_objects", limits.import.max_objects, "16777215", 1, PT_MAX_OBJECTS,
           "in one scene, with each node of each use of a file"),
    NUMBER("max_texture_pixels", limits.import.max_texture_pixels, "268435456", 1, 1ull << 32,
           "in one texture"),
    NUMBER("max_import_bytes", limits.import.max_import_bytes, "68719476736", 1 << 20, 1ull << 50,
           "of memory for reading one scene's files"),
    NUMBER("max_import_seconds", limits.import.max_import_seconds, "600", 1, 1 << 24,
           "for reading one scene's files"),
    NUMBER("max_upload_bytes", max_upload_bytes, "4294967296", 0, 1ull << 50,
           "in one uploaded file"),
    NUMBER("upload_quota_bytes", upload_quota_bytes, "17179869184", 0, 1ull << 50,
           "in all uploads; the least recently used make room"),
};

_Static_assert(PT_COUNT(options) <= PT_MOST_OPTIONS, "PT_MOST_OPTIONS is too small");

/* These options may change while the daemon runs, because each is atomic or is read only by the
 * loop thread. */
static bool is_reloadable(const option *o) {
    static const char *const keys[] = {
        "token_file",         "tls_certificate",     "tls_key",
        "allowed_hosts",      "allowed_origins",     "log_level",
        "checkpoint_seconds", "stall_seconds",       "max_request_bytes",
        "max_connections",    "max_scenes",          "max_views",
        "stranger_seconds",   "max_pixels",          "max_triangles",
        "max_texture_pixels", "max_import_bytes",    "max_import_seconds",
        "max_objects",        "request_quota_bytes", "reply_quota_bytes",
        "cache_bytes"};
    for (size_t i = 0; i < PT_COUNT(keys); i++)
        if (strcmp(o->key, keys[i]) == 0)
            return true;
    return false;
}

/* Keeps the text of each value, by which a reload tells what has changed. */
static bool record_value(config_source *source, size_t index, const char *value) {
    const char **text = &source->config->as_given[index];
    source->repeats = source->has_given[index];
    source->has_given[index] = true;
    *text = pt_arena_printf(&source->config->arena, source->err, "%s%s\n",
                            source->repeats ? *text : "", value);
    return *text != NULL;
}

static bool apply(config_source *source, const option *o, const char *value) {
    if (!*value)
        return pt_fail(source->err, PT_E_INVALID_PARAMS, "it needs a value");
    if (!record_value(source, (size_t)(o - options), value))
        return false;
    if (o->set)
        return o->set(source, value);
    uint64_t number = strtoull(value, NULL, 10);
    if (value[strspn(value, "0123456789")] || number < o->least || number > o->most)
        return pt_fail(source->err, PT_E_INVALID_PARAMS,
                       "\"%s\" is not a whole number from %" PRIu64 " to %" PRIu64, value, o->least,
                       o->most);
    memcpy((char *)source->config + o->offset, &number, sizeof number);
    return true;
}

enum { KEY_SIZE = 64, MOST_FILE_BYTES = 1 << 18 };

static const char *replace_separator(const char *key, size_t length, char from, char to,
                                     char out[KEY_SIZE]) {
    snprintf(out, KEY_SIZE, "%.*s", (int)PT_MIN(length, KEY_SIZE - 1), key);
    for (char *c = strchr(out, from); c; c = strchr(c, from))
        *c = to;
    return out;
}

/* Dashes and underscores in a key are the same. */
static bool set_key(config_source *source, const char *name, size_t length, const char *value,
                    bool is_flag) {
    char key[KEY_SIZE], flag[KEY_SIZE];
    pt_nearest nearest = {.wanted = replace_separator(name, length, '-', '_', key)};
    for (size_t i = 0; i < PT_COUNT(options); i++) {
        if (strcmp(key, options[i].key) == 0)
            return apply(source, &options[i], value) ||
                   pt_fail_in(source->err, "%s%.*s", is_flag ? "--" : "", (int)length, name);
        pt_nearest_offer(&nearest, options[i].key);
    }
    if (is_flag)
        return pt_fail(source->err, PT_E_INVALID_PARAMS, "unknown flag --%.*s; the nearest is --%s",
                       (int)length, name,
                       replace_separator(nearest.best, KEY_SIZE, '_', '-', flag));
    return pt_fail(source->err, PT_E_INVALID_PARAMS, "unknown key \"%s\"; the nearest is \"%s\"",
                   name, nearest.best);
}

static int set_from_file(void *context, const char *section, const char *name, const char *value) {
    config_source *source = context;
    size_t length = strlen(value);
    if (length >= 2 && value[0] == '"' && value[length - 1] == '"')
        value = pt_arena_printf(&source->config->arena, source->err, "%.*s", (int)length - 2,
                                value + 1);
    if (*section && strcmp(section, "photond") != 0)
        source->failed = !pt_fail(source->err, PT_E_INVALID_PARAMS,
                                  "unknown section [%s]; the file needs none", section);
    else
        source->failed = !value || !set_key(source, name, strlen(name), value, false);
    return !source->failed;
}

/* Turns every line end into LF, the only kind that inih knows. Refuses a NUL byte, which inih would
 * take for the end of the file. */
static bool read_text(const char *path, pt_buffer *text, pt_error *err) {
    FILE *file = fopen(path, "re");
    if (!file)
        return pt_fail(err, PT_E_IO, "cannot read %s: %m", path);
    int byte = 0;
    for (int last = 0; text->size <= MOST_FILE_BYTES && !text->failed && (byte = getc(file)) > 0;
         last = byte)
        if (byte != '\n' || last != '\r')
            pt_buffer_append(text, &(char){(char)(byte == '\r' ? '\n' : byte)}, 1);
    bool good = !ferror(file) || pt_fail(err, PT_E_IO, "cannot read %s: %m", path);
    fclose(file);
    if (!good || !pt_buffer_check(text, err))
        return false;
    if (byte == 0)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "%s has a NUL byte, as UTF-16 does: save it as UTF-8", path);
    return byte == EOF ||
           pt_fail(err, PT_E_INVALID_PARAMS, "%s is longer than %d bytes", path, MOST_FILE_BYTES);
}

static bool read_file(pt_config *config, const char *path, pt_error *err) {
    static char comment_marks[] = ";#";
    config_source source = {.config = config, .err = err};
    if (strchr(path, '/')) {
        source.folder = pt_folder_of(path, &config->arena, err);
        if (!source.folder)
            return false;
    }
    pt_buffer text = {0};
    bool is_read = read_text(path, &text, err);
    ini_allow_multiline = false;
    ini_inline_comment_prefixes = comment_marks;
    ini_stop_on_first_error = true;
    /* inih would read the rest of a line that is longer than this as another line. */
    ini_max_line = (int)text.size + 3;
    int line = is_read ? ini_parse_string(pt_buffer_text(&text), set_from_file, &source) : 0;
    pt_buffer_free(&text);
    if (line != 0 && !source.failed)
        pt_error_set(err, PT_E_INVALID_PARAMS, "expected key = value");
    return is_read && (line == 0 || pt_fail_in(err, "%s, line %d", path, line));
}

/* The first pass reads only --config, so that the other flags win wherever they stand. */
static bool read_flags(pt_config *config, int argc, char **argv, bool first_pass, pt_error *err) {
    config_source source = {.config = config, .err = err};
    for (int i = 1; i < argc; i++) {
        if (!pt_starts_with(argv[i], "--"))
            return pt_fail(err, PT_E_INVALID_PARAMS, "\"%s\" is not a flag; see --help", argv[i]);
        if (strcmp(argv[i], "--check") == 0) {
            config->only_check = true;
            continue;
        }
        const char *name = argv[i] + 2;
        size_t length = strcspn(name, "=");
        const char *value = name[length] ? name + length + 1 : i + 1 < argc ? argv[++i] : "";
        bool is_config = length == strlen("config") && pt_starts_with(name, "config");
        if (first_pass && is_config && !read_file(config, value, err))
            return false;
        if (!first_pass && !is_config && !set_key(&source, name, length, value, true))
            return false;
    }
    return true;
}

static bool make_state_folder(const char *path, pt_error *err) {
    struct stat status;
    if ((mkdir(path, 0750) != 0 && errno != EEXIST) || stat(path, &status) != 0)
        return pt_fail(err, PT_E_IO, "state: cannot make %s: %m", path);
    return S_ISDIR(status.st_mode) || pt_fail(err, PT_E_IO, "state: %s is not a folder", path);
}

static bool add_private_path(pt_config *config, const char *path, pt_error *err) {
    pt_import_policy *policy = &config->limits.import;
    for (size_t i = 0; i < policy->private_count; i++)
        if (strcmp(policy->private_paths[i], path) == 0)
            return true;
    const char **paths =
        pt_arena_alloc(&config->arena, policy->private_count + 1, sizeof *paths, err);
    const char *copy = paths ? pt_arena_printf(&config->arena, err, "%s", path) : NULL;
    if (!copy)
        return false;
    for (size_t i = 0; i < policy->private_count; i++)
        paths[i] = policy->private_paths[i];
    paths[policy->private_count++] = copy;
    policy->private_paths = paths;
    return true;
}

bool pt_config_add_private_paths(pt_config *config, const pt_config *source, pt_error *err) {
    /* Not the whole state folder, which may be an asset root as well. */
    static const char *const in_state[] = {"checkpoints", "views", "uploads/v1"};
    for (size_t i = 0; source->state && i < PT_COUNT(in_state); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", source->state, in_state[i]);
        if (!add_private_path(config, path, err))
            return false;
    }
    if (source->token_file && !add_private_path(config, source->token_file, err))
        return false;
    return !source->tls_key || add_private_path(config, source->tls_key, err);
}

bool pt_config_read(pt_config *config, int argc, char **argv, pt_error *err) {
    config_source defaults = {.config = config, .err = err};
    for (size_t i = 0; i < PT_COUNT(options); i++)
        if (options[i].default_value && !apply(&defaults, &options[i], options[i].default_value))
            return false;
    const char *device = getenv("PHOTOND_DEVICE");
    if (device && *device && !set_device(&defaults, device))
        return pt_fail_in(err, "PHOTOND_DEVICE");
    if (!read_flags(config, argc, argv, true, err) || !read_flags(config, argc, argv, false, err))
        return false;
    if (!config->roots.size && !set_assets(&defaults, "."))
        return false;
    if (!config->tls_certificate != !config->tls_key)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "give both tls_certificate and tls_key, or neither");
    config->limits.import.roots = PT_ITEMS(config->roots, const char *);
    config->limits.import.root_count = PT_ITEM_COUNT(config->roots, const char *);
    return pt_config_add_private_paths(config, config, err);
}

bool pt_config_prepare(pt_config *config, bool has_other_sockets, pt_error *err) {
    pt_address address;
    if (config->state && !make_state_folder(config->state, err))
        return false;
    if (config->addresses.size || has_other_sockets)
        return true;
    if (!pt_address_default(&address, true, err))
        return false;
    return add_to_list(&(config_source){.err = err}, &config->addresses, &address, sizeof address);
}

void pt_config_update(pt_config *running, const pt_config *fresh, pt_buffer *need_restart) {
    running->checkpoint_seconds = fresh->checkpoint_seconds;
    for (size_t i = 0; i < PT_COUNT(options); i++) {
        const option *o = &options[i];
        const char *before = running->as_given[i], *now = fresh->as_given[i];
        if (is_reloadable(o) && !o->set)
            memcpy((char *)running + o->offset, (const char *)fresh + o->offset, sizeof(uint64_t));
        if (!is_reloadable(o) && strcmp(before ? before : "", now ? now : "") != 0)
            pt_buffer_printf(need_restart, "%s%s", need_restart->size ? ", " : "", o->key);
    }
}

void pt_config_free(pt_config *config) {
    pt_buffer_free(&config->addresses);
    pt_buffer_free(&config->roots);
    pt_buffer_free(&config->allowed_hosts);
    pt_buffer_free(&config->allowed_origins);
    pt_arena_free(&config->arena);
}

void pt_config_print_usage(void) {
    puts("Usage: photond [--config FILE] [FLAG VALUE]...\n\nA progressive path tracer that takes "
         "JSON requests on sockets.\n"
         "Each flag is also a key of the configuration file. Defaults are in brackets.\n");
    for (const option *o = options; o < options + PT_COUNT(options); o++) {
        char flag[KEY_SIZE];
        int width =
            printf("  --%s %s", replace_separator(o->key, KEY_SIZE, '_', '-', flag), o->argument);
        printf("%*s%s", 28 - width, "", o->help);
        printf(o->default_value ? " (%s)\n" : "\n", o->default_value);
    }
    puts("\n  --config FILE             holds keys; the other flags win over it\n"
         "  --check                   only check the flags and the file\n"
         "  --reference               print the reference of all methods, as Markdown\n"
         "  --version                 print the version\n"
         "  --help                    print this");
}

cJSON *pt_config_limits(const pt_config *config) {
    cJSON *limits = cJSON_CreateObject();
    for (const option *o = options; o < options + PT_COUNT(options); o++)
        if (pt_starts_with(o->key, "max_") || strstr(o->key, "_quota_"))
            cJSON_AddNumberToObject(limits, o->key,
                                    (double)*(const uint64_t *)((const char *)config + o->offset));
    cJSON_AddNumberToObject(limits, "max_nesting", PT_JSON_MAX_DEPTH);
    return limits;
}
