/* Runs a command on a running daemon, and again on a private one if that cannot do it. */
#include "session.h"

#include "call.h"
#include "private_daemon.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* The name is random, since process ids repeat across hosts and containers. */
bool ctl_random_name(char name[CTL_NAME_BYTES], pt_error *err) {
    uint64_t number = 0;
    if (getrandom(&number, sizeof number, 0) < 0)
        return pt_fail(err, PT_E_IO, "cannot get a random number: %m");
    snprintf(name, CTL_NAME_BYTES, "photonctl-%016" PRIx64, number);
    return true;
}

/* A daemon that lacks Open Image Denoise is an error, so that --oidn-library is never ignored. */
static bool check_denoiser(const ctl_session *session, photon_error *error) {
    const char *library = session->options->oidn_library;
    if (!library)
        return true;
    cJSON *hello = ctl_take_result(photon_call(session->client, "hello", NULL, error), error);
    if (!hello)
        return false;
    bool has_it = false;
    const cJSON *name = NULL;
    cJSON_ArrayForEach (name, pt_json_get(hello, "denoisers"))
        has_it |= cJSON_IsString(name) && strcmp(name->valuestring, "oidn") == 0;
    cJSON_Delete(hello);
    if (has_it)
        return true;
    if (session->is_private)
        return ctl_fail(error, "not_found", "%.900s does not load as Open Image Denoise 2",
                        library);
    return ctl_fail(error, "conflict",
                    "the daemon has no Open Image Denoise; start it with --oidn-library");
}

static const char *oidn_library(const ctl_options *options) {
    const char *named = getenv("PHOTOND_OIDN");
    return options->oidn_library ? options->oidn_library : named && named[0] ? named : NULL;
}

static bool on_running(ctl_session *session, ctl_work_fn work, void *context, photon_error *error) {
    session->client = ctl_connect(session->options, error);
    bool done =
        session->client && ctl_check_device(session->client, session->options->device, error);
    done = done && check_denoiser(session, error);
    session->is_bound = done && session->options->upload;
    done = done && work(session, context, error);
    photon_close(session->client);
    return done;
}

static void add_root(pt_buffer *roots, const char *folder) {
    pt_buffer_append(roots, &folder, sizeof folder);
}

static void add_assets(pt_buffer *roots, const ctl_options *options) {
    for (const char **folder = options->assets; *folder; folder++)
        add_root(roots, *folder);
}

/* A scene's hash covers each file's path from the first root that holds it. So with no model to go
 * by, --assets come first, where they can stand for the roots that a film was made with. */
static bool on_private(ctl_session *session, ctl_work_fn work, void *context, photon_error *error) {
    const ctl_options *options = session->options;
    char real[PATH_MAX];
    bool is_local = realpath(session->model ? session->model : session->film, real) != NULL;
    if (session->model && !is_local && !options->assets[0])
        return ctl_fail(error, "not_found", "%.900s: no such file", session->model);
    pt_buffer roots = {0};
    if (!session->model)
        add_assets(&roots, options);
    if (is_local)
        add_root(&roots, dirname(real));
    add_root(&roots, ".");
    if (session->model)
        add_assets(&roots, options);
    char environment[PATH_MAX];
    if (session->environment) {
        snprintf(environment, sizeof environment, "%s", session->environment);
        add_root(&roots, dirname(environment));
    }
    add_root(&roots, NULL);
    pt_error err;
    ctl_private_daemon daemon;
    ctl_private_params params = {.assets = PT_ITEMS(roots, const char *),
                                 .device = options->device,
                                 .oidn_library = oidn_library(options),
                                 .takes_uploads = session->film != NULL};
    bool started = pt_buffer_check(&roots, &err) ? ctl_private_daemon_start(&daemon, &params, error)
                                                 : ctl_fail_as(error, &err);
    pt_buffer_free(&roots);
    if (!started)
        return false;
    session->client = daemon.client;
    session->is_private = true;
    bool done = check_denoiser(session, error) && work(session, context, error);
    ctl_private_daemon_stop(&daemon);
    return done;
}

/* There is no fall-back to a private daemon if the user named a daemon. */
static bool may_fall_back(const ctl_session *session, const photon_error *error) {
    static const char *const kinds[] = {"unreachable", "forbidden", "not_found", "conflict"};
    const char *named = getenv("PHOTOND_ADDRESS");
    if (session->is_bound || session->options->connect || (named && named[0]))
        return false;
    for (size_t i = 0; i < PT_COUNT(kinds); i++)
        if (ctl_is_kind(error, kinds[i]))
            return true;
    return false;
}

ctl_exit ctl_session_run(ctl_session *session, ctl_work_fn work, void *context) {
    photon_error error;
    bool has_files = session->model || session->film;
    bool done = on_running(session, work, context, &error);
    const ctl_options *options = session->options;
    if (!done && has_files && may_fall_back(session, &error))
        done = on_private(session, work, context, &error);
    else if (options->assets[0] && !options->upload &&
             (done || !ctl_is_kind(&error, "unreachable")))
        ctl_say("warning: --assets is ignored, since a running daemon reads only its own asset "
                "roots; --upload sends it the files");
    return done ? CTL_EXIT_OK : ctl_report_remote(&error);
}
