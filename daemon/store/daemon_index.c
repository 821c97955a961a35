#include "daemon/store/daemon_index.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "daemon/store/stored_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { OWNER_VERSION = 1, MAX_OWNER_BYTES = 1 << 16, MAX_INDICES = 1 << 16 };

/* The reasons for a daemon to take an index, from the weakest. They add up to a score. */
enum { SAME_HOST = 1, ABANDONED = 2, SAME_CARD = 4, SAME_ADDRESS = 8 };

typedef struct {
    unsigned number, score;
} candidate;

/* One more than the highest index that has a folder. photond 0.1.0 made views/N only to save. */
static unsigned count_indices(const char *state) {
    static const char *const parents[] = {"views", "uploads/v1"};
    unsigned count = 0;
    for (size_t i = 0; i < PT_COUNT(parents); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", state, parents[i]);
        DIR *entries = opendir(path);
        if (!entries)
            continue;
        for (struct dirent *entry = readdir(entries); entry; entry = readdir(entries)) {
            char *end = NULL;
            unsigned long number = strtoul(entry->d_name, &end, 10);
            if (!*end && number < MAX_INDICES)
                count = PT_MAX(count, (unsigned)number + 1);
        }
        closedir(entries);
    }
    return count;
}

static const char *owner_path(const char *state, unsigned number, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/views/%u/owner.json", state, number);
    return path;
}

/* NULL if there is no record, or a damaged one. */
static cJSON *read_owner(const char *state, unsigned number) {
    char path[PATH_MAX];
    pt_buffer text = {0};
    pt_error ignored;
    cJSON *owner =
        pt_read_stored_file(owner_path(state, number, path), MAX_OWNER_BYTES, &text, &ignored)
            ? pt_json_parse(pt_buffer_text(&text), text.size, &ignored)
            : NULL;
    pt_buffer_free(&text);
    return owner;
}

/* A socket in a folder that is gone was a temporary one, at which no daemon will come back. */
static bool is_lasting(const char *address) {
    if (!pt_starts_with(address, "unix:"))
        return true;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", address + strlen("unix:"));
    return access(dirname(path), F_OK) == 0 || errno != ENOENT;
}

static bool has_address(const pt_daemon_identity *identity, const char *address) {
    const cJSON *own = NULL;
    cJSON_ArrayForEach (own, identity->addresses)
        if (strcmp(own->valuestring, address) == 0)
            return true;
    return false;
}

static unsigned score_owner(const cJSON *owner, const pt_daemon_identity *identity) {
    unsigned score = ABANDONED;
    const cJSON *address = NULL;
    cJSON_ArrayForEach (address, pt_json_get(owner, "addresses")) {
        if (cJSON_IsString(address) && has_address(identity, address->valuestring))
            score |= SAME_ADDRESS;
        if (cJSON_IsString(address) && is_lasting(address->valuestring))
            score &= ~(unsigned)ABANDONED;
    }
    if (identity->card[0] && pt_json_is(owner, "card", identity->card))
        score |= SAME_CARD;
    if (identity->host[0] && pt_json_is(owner, "host", identity->host))
        score |= SAME_HOST;
    return score;
}

static int compare_candidates(const void *a, const void *b) {
    const candidate *first = a, *second = b;
    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return first->number < second->number ? -1 : 1;
}

/* On a file system that has no locks, every file counts as free. */
static bool try_lock(int descriptor) {
    return flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

/* A daemon of photond 0.1.0 locks only its folder of uploads. */
static bool uploads_are_free(const char *state, unsigned number) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/uploads/v1/%u", state, number);
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return true;
    bool is_free = try_lock(folder);
    close(folder);
    return is_free;
}

/* Fails with errno set, to EWOULDBLOCK if another daemon has the index. */
static bool lock_index(pt_daemon_index *index, const char *state, unsigned number) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/views/%u", state, number);
    if (!pt_make_folder(path))
        return false;
    int lock =
        open(owner_path(state, number, path), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
    if (lock < 0)
        return false;
    if (try_lock(lock) && uploads_are_free(state, number)) {
        *index = (pt_daemon_index){.number = number, .lock = lock};
        return true;
    }
    close(lock);
    errno = EWOULDBLOCK;
    return false;
}

/* A daemon closes its sockets a moment before it gives its index up. So whoever holds the index of
 * this very address is this daemon's predecessor, and is worth a short wait. */
static bool lock_candidate(pt_daemon_index *index, const char *state, candidate choice) {
    enum { PAUSE_MICROSECONDS = 10000, MOST_PAUSES = 1000 };
    bool is_own = (choice.score & SAME_ADDRESS) && (choice.score & SAME_HOST);
    for (int pauses = 0; !lock_index(index, state, choice.number); pauses++) {
        if (errno != EWOULDBLOCK || !is_own || pauses == MOST_PAUSES)
            return false;
        usleep(PAUSE_MICROSECONDS);
    }
    return true;
}

/* The file is rewritten in place, since a rename would leave the lock on the old one. */
static void record_owner(const pt_daemon_index *index, const pt_daemon_identity *identity) {
    cJSON *owner = cJSON_CreateObject();
    cJSON_AddNumberToObject(owner, "version", OWNER_VERSION);
    pt_json_add(owner, "addresses",
                identity->addresses ? cJSON_Duplicate(identity->addresses, true)
                                    : cJSON_CreateArray());
    cJSON_AddStringToObject(owner, "card", identity->card);
    cJSON_AddStringToObject(owner, "host", identity->host);
    pt_buffer text = {0};
    pt_json_print(&text, owner);
    pt_buffer_puts(&text, "\n");
    if (text.failed || pwrite(index->lock, text.data, text.size, 0) != (ssize_t)text.size ||
        ftruncate(index->lock, (off_t)text.size) != 0 || fdatasync(index->lock) != 0)
        pt_log(PT_LOG_WARNING, "cannot write views/%u/owner.json in the state folder: %m",
               index->number);
    pt_buffer_free(&text);
    cJSON_Delete(owner);
}

static bool lock_best(pt_daemon_index *index, const char *state, candidate *candidates,
                      unsigned count) {
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    /* The only daemon of a state folder finds its views whatever has changed about it. */
    for (unsigned i = 0; i < count && (count == 1 || candidates[i].score > SAME_HOST); i++) {
        if (lock_candidate(index, state, candidates[i]))
            return true;
        if (errno != EWOULDBLOCK && (count == 1 || (candidates[i].score & SAME_ADDRESS)))
            return false;
    }
    for (unsigned number = count; !lock_index(index, state, number); number++)
        if (errno != EWOULDBLOCK)
            return false;
    if (index->number > 0)
        pt_log(PT_LOG_INFO,
               "the state folder's views are those of daemons at other addresses, so this daemon "
               "starts the new folder views/%u",
               index->number);
    return true;
}

bool pt_daemon_index_take(pt_daemon_index *index, const char *state,
                          const pt_daemon_identity *identity, pt_error *err) {
    unsigned count = count_indices(state);
    candidate *candidates = pt_alloc(count, sizeof *candidates, err);
    if (!candidates)
        return false;
    for (unsigned number = 0; number < count; number++) {
        cJSON *owner = read_owner(state, number);
        candidates[number] = (candidate){.number = number, .score = score_owner(owner, identity)};
        cJSON_Delete(owner);
    }
    bool is_taken = lock_best(index, state, candidates, count) ||
                    pt_fail(err, PT_E_IO, "cannot write in the state folder %.500s: %m", state);
    free(candidates);
    if (is_taken)
        record_owner(index, identity);
    return is_taken;
}
