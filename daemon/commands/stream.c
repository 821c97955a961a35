/* Events that outlive the request that asked for them. */
#include "daemon/commands/call.h"

#include <stdlib.h>

typedef struct {
    const char *method;
    pt_reply content;
} held_event;

void pt_reply_free(pt_reply *reply) {
    cJSON_Delete(reply->result);
    pt_buffer_free(&reply->attachment);
    reply->result = NULL;
}

void pt_add_error(cJSON *params, const pt_error *err) {
    cJSON *error = cJSON_AddObjectToObject(params, "error");
    cJSON_AddNumberToObject(error, "code", pt_error_code(err->kind));
    cJSON_AddStringToObject(error, "message", err->message);
    cJSON *data = cJSON_AddObjectToObject(error, "data");
    cJSON_AddStringToObject(data, "kind", pt_error_word(err->kind));
    cJSON_AddBoolToObject(data, "retryable", pt_error_retryable(err->kind));
}

bool pt_call_check_events(const pt_call *call, pt_error *err) {
    if (call->in_batch)
        return pt_fail(err, PT_E_INVALID_PARAMS, "a request in a batch cannot have events");
    return call->peer ||
           pt_fail(err, PT_E_INVALID_PARAMS,
                   "a plain HTTP request cannot have events; use the WebSocket at /ws");
}

bool pt_stream_open(pt_stream *stream, const pt_stream_kind *kind, pt_call *call, pt_error *err) {
    if (!pt_call_check_events(call, err))
        return false;
    cJSON *id = call->id ? cJSON_Duplicate(call->id, false) : cJSON_CreateNull();
    if (!id)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the request's id");
    *stream = (pt_stream){.kind = kind, .peer = call->peer, .id = id, .strict = call->strict};
    pt_list_append(&call->peer->streams, &stream->link);
    call->peer->kind->streams_changed(call->peer);
    return true;
}

void pt_stream_close(pt_stream *stream) {
    pt_peer *peer = stream->peer;
    if (!peer)
        return;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(stream->held, held_event); i++)
        pt_reply_free(&PT_ITEMS(stream->held, held_event)[i].content);
    pt_buffer_free(&stream->held);
    cJSON_Delete(stream->id);
    pt_list_remove(&stream->link);
    stream->id = NULL;
    stream->peer = NULL;
    peer->kind->streams_changed(peer);
}

static bool may_speak(const pt_stream *stream) {
    return stream->answered && !stream->peer->kind->is_in_message(stream->peer);
}

bool pt_stream_is_ready(const pt_stream *stream) {
    return stream->peer && may_speak(stream) && !stream->held.size &&
           !stream->peer->kind->is_congested(stream->peer);
}

static void send_held(pt_stream *stream) {
    if (!may_speak(stream))
        return;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(stream->held, held_event); i++) {
        held_event *event = &PT_ITEMS(stream->held, held_event)[i];
        stream->peer->kind->send(stream, event->method, &event->content);
    }
    pt_buffer_free(&stream->held);
}

void pt_stream_send(pt_stream *stream, const char *method, pt_reply *event) {
    held_event *held = stream->peer ? pt_buffer_extend(&stream->held, sizeof *held) : NULL;
    if (held)
        *held = (held_event){method, *event};
    else
        pt_reply_free(event);
    if (stream->peer && stream->held.failed)
        stream->peer->kind->send(stream, method, &(pt_reply){0});
    *event = (pt_reply){.how = event->how};
    if (stream->peer)
        send_held(stream);
}

pt_stream *pt_peer_next_stream(const pt_peer *peer, const pt_stream *after) {
    pt_list *link = after ? after->link.next : peer ? peer->streams.next : NULL;
    return link && link != &peer->streams ? PT_OWNER(link, pt_stream, link) : NULL;
}

void pt_peer_answered(pt_peer *peer) {
    PT_LIST_EACH (link, &peer->streams) {
        pt_stream *stream = PT_OWNER(link, pt_stream, link);
        stream->answered = true;
        send_held(stream);
    }
}

/* Each stream goes to the back as its turn comes, so one busy stream cannot starve the others. */
void pt_peer_offer(pt_peer *peer) {
    for (size_t turns = pt_list_length(&peer->streams);
         turns > 0 && !pt_list_empty(&peer->streams) && !peer->kind->is_congested(peer); turns--) {
        pt_stream *stream = PT_OWNER(pt_list_shift(&peer->streams), pt_stream, link);
        pt_list_append(&peer->streams, &stream->link);
        if (pt_stream_is_ready(stream))
            stream->kind->ready(stream);
    }
}

void pt_peer_end_streams(pt_peer *peer) {
    for (pt_stream *stream = NULL; (stream = pt_peer_next_stream(peer, NULL));) {
        pt_stream_close(stream);
        stream->kind->closed(stream);
    }
}

size_t pt_peer_waiting_bytes(const pt_peer *peer) {
    size_t bytes = 0;
    PT_LIST_EACH (link, &peer->streams)
        bytes += PT_OWNER(link, pt_stream, link)->waiting_bytes;
    return bytes;
}

bool pt_peer_has_live_stream(const pt_peer *peer) {
    PT_LIST_EACH (link, &peer->streams)
        if (!PT_OWNER(link, pt_stream, link)->kind->drops_nothing)
            return true;
    return false;
}
