/* A blocking client for photond. Parameters and results are JSON text.
 *
 * One thread at a time may use a client. The library raises no SIGPIPE, and goes on after EINTR.
 * A function that can fail takes a photon_error last, which may be NULL, and returns false or
 * NULL. */
#ifndef PHOTON_H
#define PHOTON_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct photon_client photon_client;

/* A reply or an event. */
typedef struct photon_message photon_message;

/* `kind` is one of the protocol's words, such as "not_found", or one of the library's:
 *   "unreachable"   no connection could be made;
 *   "disconnected"  the connection has ended;
 *   "protocol"      the other end does not speak photond's protocol.
 * After the last two, every call on the client fails. */
typedef struct {
    char kind[32];
    char message[1024]; /* For people. It may quote a file, control characters and all. */
    bool retryable;     /* Whether the same request may succeed later. */
} photon_error;

/* `address` is "unix:PATH" or "tcp:HOST:PORT". NULL means $PHOTOND_ADDRESS, or else the socket that
 * photond listens on by default. */
photon_client *photon_connect(const char *address, photon_error *error);

/* Does nothing with NULL. */
void photon_close(photon_client *client);

/* Presents the token. Call it soon after connecting: a daemon with a token soon drops an
 * unauthenticated
 * client. */
bool photon_authenticate(photon_client *client, const char *token, photon_error *error);

/* The callback runs inside photon_call or photon_wait_event, and must not use the client. Its
 * arguments are valid until it
 * returns. */
typedef void (*photon_event_fn)(void *context, const char *method, const photon_message *event);

/* Events, such as a sweep's frames with their bytes, are dropped while there is no callback. */
void photon_set_event_callback(photon_client *client, photon_event_fn callback, void *context);

/* Sends a request and waits for its reply, which the caller frees. `params` is a JSON object, or
 * NULL for none. The encoding "raw" is refused, since it would end the connection. */
photon_message *photon_call(photon_client *client, const char *method, const char *params,
                            photon_error *error);

/* Hands the next event, such as a subscription's frame, to the callback. Fails with "timeout" if
 * none begins within `seconds`, which may be 0, or negative for no limit. */
bool photon_wait_event(photon_client *client, double seconds, photon_error *error);

/* The socket, for poll and the like; -1 once the connection has ended. The library reads ahead, so
 * wait on the socket only after photon_wait_event has timed out. */
int photon_descriptor(const photon_client *client);

/* Uploads a local model or scene document and the files that it refers to, less what the daemon has
 * already. The JSON of the message, which the caller frees, is the parameters for scene.load:
 * `path` and `files`.
 *
 * The daemon says which files it needs. It learns only of those inside the model's folder and
 * `folders`, which is NULL or ends with NULL. The event callback gets "upload" after each chunk,
 * with `path`, `offset` and `size`, and "upload.skipped", with `path`, for a file that is
 * elsewhere. A missing file is left for scene.load to report. */
photon_message *photon_upload(photon_client *client, const char *path, const char *const *folders,
                              photon_error *error);

/* Does the same for the files that a request's `patch` or `document` names, and those of its
 * `variants`. Paths start at each of `folders` in turn, and no other folder is read. The JSON of
 * the message is `params` with `files` added, and with those paths changed to keys of `files`. */
photon_message *photon_upload_patch(photon_client *client, const char *params,
                                    const char *const *folders, photon_error *error);

/* Uploads one file as it is, such as a film, with the same "upload" events. The JSON of the
 * message, which the caller frees, has its `hash`. */
photon_message *photon_upload_file(photon_client *client, const char *path, photon_error *error);

/* A reply's result or an event's params: a JSON object on one line. */
const char *photon_message_json(const photon_message *message);

/* The file of a frame that was asked for with "encoding":"binary". Otherwise NULL, and size 0.
 * With `outputs` it is all the files, one after another; the JSON has each one's `bytes`. */
const void *photon_message_bytes(const photon_message *message, size_t *size);

/* Does nothing with NULL. */
void photon_message_free(photon_message *message);

#ifdef __cplusplus
}
#endif

#endif
