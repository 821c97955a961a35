#include "daemon/commands/stream.h"

#include <stdlib.h>

typedef struct {
    const char *method;
    pt_reply content;
} queued_event;

bool pt_stream_open(pt_stream *stream, const pt_stream_kind *kind, pt_call *call, pt_error *err) {
    if (!pt_call_check_events(call, err))
        return false;
    cJSON *id = call->id ? cJSON_Duplicate(call->id, false) : cJSON_CreateNull();
    if (!id)
        return pt_fail(err, PT_E_OUT_OF_MEMORY, "out of host memory for the request's id");
    *stream =
        (pt_stream){.kind = kind, .peer = call->peer, .id = id, .is_jsonrpc = call->is_jsonrpc};
    pt_list_append(&call->peer->streams, &stream->link);
    call->peer->kind->streams_changed(call->peer);
    return true;
}

void pt_stream_close(pt_stream *stream) {
    pt_peer *peer = stream->peer;
    if (!peer)
        return;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(stream->queued, queued_event); i++)
        pt_reply_free(&PT_ITEMS(stream->queued, queued_event)[i].content);
    pt_buffer_free(&stream->queued);
    cJSON_Delete(stream->id);
    pt_list_remove(&stream->link);
    stream->id = NULL;
    stream->peer = NULL;
    peer->kind->streams_changed(peer);
}

static bool may_send(const pt_stream *stream) {
    return stream->answered && !stream->peer->kind->is_in_message(stream->peer);
}

bool pt_stream_is_ready(const pt_stream *stream) {
    return stream->peer && may_send(stream) && !stream->queued.size &&
           !stream->peer->kind->is_congested(stream->peer);
}

static void send_queued(pt_stream *stream) {
    if (!may_send(stream))
        return;
    for (uint32_t i = 0; i < PT_ITEM_COUNT(stream->queued, queued_event); i++) {
        queued_event *event = &PT_ITEMS(stream->queued, queued_event)[i];
        stream->peer->kind->send(stream, event->method, &event->content);
    }
    pt_buffer_free(&stream->queued);
}

void pt_stream_send(pt_stream *stream, const char *method, pt_reply *event) {
    queued_event *queued = stream->peer ? pt_buffer_extend(&stream->queued, sizeof *queued) : NULL;
    if (queued)
        *queued = (queued_event){.method = method, .content = *event};
    else
        pt_reply_free(event);
    if (stream->peer && stream->queued.failed) /* An event with no content ends the connection. */
        stream->peer->kind->send(stream, method, &(pt_reply){0});
    *event = (pt_reply){.how = event->how};
    if (stream->peer)
        send_queued(stream);
}

pt_stream *pt_peer_next_stream(const pt_peer *peer, const pt_stream *after) {
    pt_list *link = after ? after->link.next : peer ? peer->streams.next : NULL;
    return link && link != &peer->streams ? PT_OWNER(link, pt_stream, link) : NULL;
}

void pt_peer_answered(pt_peer *peer) {
    PT_LIST_EACH (link, &peer->streams) {
        pt_stream *stream = PT_OWNER(link, pt_stream, link);
        stream->answered = true;
        send_queued(stream);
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
