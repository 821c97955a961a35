/* Picks photonctl's own options out of the command line. */
#include "options.h"

#include <string.h>

const char ctl_usage[] =
    "usage: photonctl render MODEL -o FILE [PARAMETER]...   a picture, with or without a daemon\n"
    "       photonctl render MODEL --frames 1-9 -o f##.png  a range of frames\n"
    "       photonctl render PART.film spp=N -o FILE        go on from a film\n"
    "       photonctl merge PART... -o FILE [PARAMETER]...  join films\n"
    "       photonctl upload MODEL [PARAMETER]...           send a model to a daemon, and load it\n"
    "       photonctl watch [PARAMETER]...                  a view, live in the terminal\n"
    "       photonctl METHOD [PARAMETER]...                 any method of a running daemon\n"
    "       photonctl status                                what the daemon is doing\n"
    "       photonctl help [METHOD]\n"
    "\n"
    "Parameters:\n"
    "  spp=64  --spp 64  --strict  position=0,1,3  camera.fov=40  document=@scene.json  "
    "'{\"spp\":64}'\n"
    "\n"
    "Options:\n"
    "  -o, --output FILE   save the frame, in the format of the extension; - is standard output\n"
    "                      and .json is its labels alone. Repeat it for several files\n"
    "  --connect ADDRESS   unix:PATH or tcp:HOST:PORT; else $PHOTOND_ADDRESS, else the default "
    "socket\n"
    "  --token-file FILE   authenticate with the file's first line\n"
    "  --device DEVICE     for render MODEL and merge: auto, cpu or cuda[:N]\n"
    "  --oidn-library FILE Open Image Denoise 2, for a private daemon; else $PHOTOND_OIDN\n"
    "  --assets DIR        another folder that the files of a MODEL or a patch may be in\n"
    "  --upload            send the daemon the files of a MODEL, a document or a patch\n"
    "  --json              print the result as JSON, also for status and with -o\n"
    "  --report STYLE      lines of progress for a scheduler: plain or openjd\n"
    "  -q, --quiet         print no progress bar, and nothing about a saved frame\n"
    "  -h, --help, --version\n"
    "\n"
    "Exit codes: 0 done, 1 failed, 2 wrong method, parameter or option, 3 no daemon.\n"
    "With --frames or --report, a failure that a retry may cure is 75 and not 1.\n";

typedef struct {
    const char *name;
    bool *flag;
    const char **value;
} option;

static bool is_option(const char *word, const char *name) {
    size_t length = strcspn(word, "=");
    return length == strlen(name) && strncmp(word, name, length) == 0;
}

/* Sets an option, and leaves *cursor at the last word that belongs to it. */
static bool apply(const option *known, char ***cursor, pt_error *err) {
    const char *equals = strchr(**cursor, '=');
    if (known->flag) {
        *known->flag = true;
        return !equals || pt_fail(err, PT_E_INVALID_PARAMS, "%s takes no value", known->name);
    }
    const char *value = equals ? equals + 1 : *++*cursor;
    if (!value || !value[0])
        return pt_fail(err, PT_E_INVALID_PARAMS, "%s needs a value", known->name);
    *known->value = value;
    return true;
}

static bool sort_words(char **cursor, ctl_options *options, const char **token_file,
                       pt_error *err) {
    const char **words = options->words, **assets = options->assets, *folder = NULL;
    const char **outputs = options->outputs, *file = NULL;
    const option table[] = {
        {.name = "-o", .value = &file},
        {.name = "--output", .value = &file},
        {.name = "--connect", .value = &options->connect},
        {.name = "--token-file", .value = token_file},
        {.name = "--device", .value = &options->device},
        {.name = "--oidn-library", .value = &options->oidn_library},
        {.name = "--assets", .value = &folder},
        {.name = "-q", .flag = &options->quiet},
        {.name = "--quiet", .flag = &options->quiet},
        {.name = "-h", .flag = &options->help},
        {.name = "--help", .flag = &options->help},
        {.name = "--json", .flag = &options->json},
        {.name = "--version", .flag = &options->version},
        {.name = "--upload", .flag = &options->upload},
        {.name = "--report", .value = &options->report},
    };
    for (; *cursor; cursor++) {
        size_t i = 0;
        while (i < PT_COUNT(table) && !is_option(*cursor, table[i].name))
            i++;
        if (i == PT_COUNT(table))
            *words++ = *cursor;
        else if (!apply(&table[i], &cursor, err))
            return false;
        else if (table[i].value == &folder)
            *assets++ = folder;
        else if (table[i].value == &file)
            *outputs++ = file;
        options->output = *options->outputs;
    }
    return outputs - options->outputs <= CTL_MAX_OUTPUTS ||
           pt_fail(err, PT_E_INVALID_PARAMS, "-o may be given at most %d times", CTL_MAX_OUTPUTS);
}

bool ctl_check_request_options(const ctl_options *options, const cJSON *params, pt_error *err) {
    bool names_files = pt_json_get(params, "patch") || pt_json_get(params, "document") ||
                       pt_json_get(params, "variants");
    if (options->device)
        return pt_fail(err, PT_E_INVALID_PARAMS, "--device is only for render MODEL and merge");
    if (options->oidn_library)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "--oidn-library is only for render MODEL and merge");
    if (options->upload && !names_files)
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "--upload needs a MODEL, or the parameter patch, document or variants");
    if (options->assets[0] && !options->upload)
        return pt_fail(err, PT_E_INVALID_PARAMS, "--assets needs a MODEL or --upload");
    return true;
}

bool ctl_options_parse(int argc, char **argv, ctl_options *options, pt_arena *arena,
                       pt_error *err) {
    *options = (ctl_options){
        .words = pt_arena_alloc(arena, (size_t)argc + 1, sizeof(char *), err),
        .outputs = pt_arena_alloc(arena, (size_t)argc + 1, sizeof(char *), err),
        .assets = pt_arena_alloc(arena, (size_t)argc + 1, sizeof(char *), err),
    };
    const char *token_file = NULL;
    if (!options->words || !options->outputs || !options->assets ||
        !sort_words(argv + (argc > 0), options, &token_file, err))
        return false;
    const char *method = options->words[0];
    if (method && method[0] == '-')
        return pt_fail(err, PT_E_INVALID_PARAMS,
                       "unknown option \"%.100s\"; parameters go after the method", method);
    return !token_file || pt_read_token(token_file, options->token, err);
}
