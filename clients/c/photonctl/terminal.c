/* Prints text with its control characters escaped, and maps kinds of error to exit codes. */
#include "terminal.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "farm.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

void ctl_append_printable(pt_buffer *out, const char *text) {
    size_t before = out->size, most = 4 * strlen(text) + 5;
    char *room = pt_buffer_extend(out, most);
    if (room)
        pt_buffer_truncate(out, before + strlen(pt_printable(text, room, most)));
}

void ctl_say(const char *format, ...) {
    char text[2048], line[4 * sizeof text];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "photonctl: %s\n", pt_printable(text, line, sizeof line));
}

/* Every frame of a series repeats the same warnings, and the daemon's log may too. */
static pt_map printed;

void ctl_print_warnings(const photon_message *message) {
    /* Most messages have none, and a frame in base64 is costly to parse. */
    if (!message || !strstr(photon_message_json(message), "\"warnings\""))
        return;
    cJSON *result = ctl_result(message);
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, pt_json_get(result, "warnings")) {
        if (!cJSON_IsString(warning) ||
            pt_map_get(&printed, warning->valuestring) != PT_MAP_MISSING)
            continue;
        ctl_say("warning: %s", warning->valuestring);
        (void)pt_map_put(&printed, warning->valuestring, 0, &(pt_error){0});
    }
    cJSON_Delete(result);
}

void ctl_relay_log_line(const char *line) {
    static const char label[] = "photond: warning: ";
    if (pt_starts_with(line, label) && pt_map_get(&printed, line + strlen(label)) != PT_MAP_MISSING)
        return;
    pt_buffer safe = {0};
    ctl_append_printable(&safe, line);
    fprintf(stderr, "%s\n", pt_buffer_text(&safe));
    pt_buffer_free(&safe);
}

void ctl_print_json(FILE *stream, const char *json) {
    pt_buffer safe = {0};
    pt_buffer_puts(&safe, json);
    pt_json_escape_controls(&safe, 0);
    if (isatty(fileno(stream))) { /* Broken UTF-8 may hold a control too. */
        pt_buffer valid = {.failed = safe.failed};
        ctl_append_printable(&valid, pt_buffer_text(&safe));
        pt_buffer_free(&safe);
        safe = valid;
    }
    /* Without memory for the copy, a program still needs its result. */
    fprintf(stream, "%s\n", safe.failed && !isatty(fileno(stream)) ? json : pt_buffer_text(&safe));
    pt_buffer_free(&safe);
}

ctl_exit ctl_print_buffer(pt_buffer *text) {
    pt_error err;
    bool whole = pt_buffer_check(text, &err);
    if (whole)
        fputs(pt_buffer_text(text), stdout);
    pt_buffer_free(text);
    return whole ? CTL_EXIT_OK : ctl_report(&err);
}

void ctl_set_error(photon_error *error, const char *kind, const char *format, ...) {
    *error = (photon_error){0};
    snprintf(error->kind, sizeof error->kind, "%s", kind);
    for (int each = PT_OK + 1; each < PT_E_COUNT; each++)
        if (ctl_is_kind(error, pt_error_word(each)))
            error->retryable = pt_error_retryable(each);
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
}

bool ctl_is_kind(const photon_error *error, const char *kind) {
    return strcmp(error->kind, kind) == 0;
}

static ctl_exit report(const char *kind, const char *message, bool retryable) {
    static const struct {
        const char *kind;
        ctl_exit code;
    } codes[] = {
        {"parse", CTL_EXIT_USAGE},
        {"unknown_method", CTL_EXIT_USAGE},
        {"invalid_params", CTL_EXIT_USAGE},
        {"unreachable", CTL_EXIT_NO_DAEMON},
        {"disconnected", CTL_EXIT_NO_DAEMON},
        {"protocol", CTL_EXIT_NO_DAEMON},
    };
    ctl_say("%s [%s]", message, kind);
    ctl_farm_fail(message, kind);
    for (size_t i = 0; i < PT_COUNT(codes); i++)
        if (strcmp(kind, codes[i].kind) == 0)
            return codes[i].code;
    return retryable && ctl_farm_expects_retries() ? CTL_EXIT_TRY_AGAIN : CTL_EXIT_FAILED;
}

ctl_exit ctl_report(const pt_error *err) {
    return report(pt_error_word(err->kind), err->message, false);
}

ctl_exit ctl_report_remote(const photon_error *error) {
    return report(error->kind, error->message, error->retryable);
}

cJSON *ctl_result(const photon_message *reply) {
    pt_error err;
    const char *json = photon_message_json(reply);
    return pt_json_parse(json, strlen(json), &err);
}

cJSON *ctl_take_result(photon_message *reply, photon_error *error) {
    cJSON *result = reply ? ctl_result(reply) : NULL;
    if (reply && !result)
        ctl_set_error(error, "out_of_memory", "out of host memory");
    photon_message_free(reply);
    return result;
}
