/* photonctl: photond from the shell. */
#include "call.h"
#include "extras.h"
#include "farm.h"
#include "film.h"
#include "output.h"
#include "params.h"
#include "protocol/catalog.h"
#include "render.h"
#include "sweep.h"
#include "upload.h"
#include "watch.h"

#include <signal.h>
#include <string.h>

static void print_overview(pt_buffer *out) {
    pt_buffer_printf(out, "%s\nMethods:\n", ctl_usage);
    const cJSON *commands = pt_catalog_commands(), *command = NULL;
    cJSON_ArrayForEach (command, commands)
        pt_buffer_printf(out, "  %-20s%s\n", command->string,
                         pt_json_string(command, "summary", ""));
}

static void print_render_extras(pt_buffer *out) {
    pt_buffer_puts(out, "\nphotonctl render MODEL -o FILE loads a model first. It also takes:\n");
    ctl_print_extras(out, "render");
    pt_buffer_puts(out, "\nphotonctl render PART.film -o FILE goes on from a film, to `spp` in "
                        "all. It also takes:\n");
    ctl_print_extras(out, "resume");
    pt_buffer_puts(out, "\nThe camera's keys may stand among the parameters:\n");
    const cJSON *keys = pt_json_get(pt_catalog_definition("camera"), "properties"), *key = NULL;
    cJSON_ArrayForEach (key, keys)
        pt_buffer_printf(out, "  %-16s%s\n", key->string, pt_json_string(key, "description", ""));
}

/* Help comes from the built-in catalog, so that it needs no daemon. */
static ctl_exit print_help(const char *method) {
    pt_error err;
    bool is_upload = method && strcmp(method, "upload") == 0;
    bool is_watch = method && strcmp(method, "watch") == 0;
    bool is_merge = method && strcmp(method, "merge") == 0;
    method = is_upload  ? "scene.load"
             : is_watch ? "frame.subscribe"
             : is_merge ? "film.merge"
                        : method;
    const cJSON *command = method ? pt_catalog_command(method, &err) : NULL;
    if (method && !command)
        return ctl_report(&err);
    pt_buffer text = {0};
    if (is_upload)
        pt_buffer_puts(&text, "photonctl upload MODEL sends a local model and its files to the "
                              "daemon, and then does this:\n\n");
    if (is_watch)
        pt_buffer_puts(
            &text, "photonctl watch draws a view in the terminal. The arrow keys orbit, + and - "
                   "zoom, and q leaves.\nIt does this, with its own format and encoding:\n\n");
    if (is_merge) {
        pt_buffer_puts(&text, "photonctl merge PART... -o FILE also takes:\n");
        ctl_print_extras(&text, "merge");
        pt_buffer_puts(&text, "It sends the parts to a daemon, and then does this:\n\n");
    }
    if (command)
        pt_catalog_print_help(&text, command);
    else
        print_overview(&text);
    if (method && strcmp(method, "render") == 0)
        print_render_extras(&text);
    return ctl_print_buffer(&text);
}

static ctl_exit run_help(const ctl_options *options) {
    pt_error err;
    const char *method = NULL;
    const cJSON *schema = ctl_method_schema("help");
    cJSON *params = ctl_params_parse(options->words + 1, schema, &method, 1, &err);
    bool good = params && pt_schema_check(schema, params, "parameter", &err);
    ctl_exit code = good ? print_help(pt_json_string(params, "method", method)) : ctl_report(&err);
    cJSON_Delete(params);
    return code;
}

static ctl_exit run_method(const ctl_options *options, const char *method) {
    pt_error err;
    const cJSON *schema = ctl_method_schema(method);
    cJSON *params = ctl_params_parse(options->words + 1, schema, NULL, 0, &err);
    bool good =
        params && (!options->output || ctl_output_prepare(options->outputs, schema, params, &err));
    /* If the method is mistyped, that error replaces the one that it caused in the parameters. */
    if (!good)
        pt_catalog_command(method, &err);
    ctl_exit code = !good                          ? ctl_report(&err)
                    : strcmp(method, "sweep") == 0 ? ctl_run_sweep(options, params)
                                                   : ctl_run_request(options, method, params);
    cJSON_Delete(params);
    return code;
}

static ctl_exit run(const ctl_options *options) {
    const char *method = options->words[0];
    if (options->version) {
        puts("photonctl " PT_VERSION);
        return CTL_EXIT_OK;
    }
    if (options->help)
        return print_help(method);
    if (!method) {
        fputs(ctl_usage, stderr);
        return CTL_EXIT_USAGE;
    }
    if (strcmp(method, "help") == 0)
        return run_help(options);
    if (strcmp(method, "upload") == 0)
        return ctl_run_upload(options);
    if (strcmp(method, "watch") == 0)
        return ctl_run_watch(options);
    if (strcmp(method, "merge") == 0)
        return ctl_run_merge(options);
    return strcmp(method, "render") == 0 ? ctl_run_render(options) : run_method(options, method);
}

static bool open_report(const ctl_options *options, pt_error *err) {
    bool is_taken = options->output && ctl_output_is_stdout(options->output);
    return !options->report || ctl_farm_open(options->report, is_taken ? stderr : stdout, err);
}

int main(int argc, char **argv) {
    /* A file size limit is then a write error like any other. */
    signal(SIGXFSZ, SIG_IGN);
    pt_error err;
    pt_arena arena = {0};
    ctl_options options = {0};
    bool ready = pt_catalog_load(&err) && ctl_options_parse(argc, argv, &options, &arena, &err);
    /* The report opens even after a wrong option, so that the scheduler hears of that failure. */
    ready &= open_report(&options, &err);
    ctl_exit code = ready ? run(&options) : ctl_report(&err);
    if (code == CTL_EXIT_OK)
        ctl_farm_done();
    if (fflush(stdout) != 0 || ferror(stdout)) {
        pt_error_set(&err, PT_E_IO, "cannot write to standard output: %m");
        code = ctl_report(&err);
    }
    pt_arena_free(&arena);
    pt_catalog_unload();
    return (int)code;
}
