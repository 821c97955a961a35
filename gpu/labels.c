/* Finds the edges of all labels' masks, a strip of columns at a time: see kernel/film/labels.h. */
#include "gpu/device_state.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
    FIRST_LIST_ROOM = 16,
    MOST_LIST_ROOM = 1024,
    LIST_WORDS = 1 << 24, /* What a strip's lists may take together. */
    MOST_EDGES = 1 << 24,
};

static bool trace_strip(const pt_label_job *job, const pt_label_lists *lists, pt_error *err) {
    pt_label_trace_params params = {.scene = *job->scene,
                                    .settings = *job->settings,
                                    .objects = job->objects,
                                    .lists = *lists,
                                    .region = job->region,
                                    .left = (int32_t)job->region.left - (int32_t)job->margin_x,
                                    .top = (int32_t)job->region.top - (int32_t)job->margin_y,
                                    .alpha_threshold = job->alpha_threshold};
    pt_launch launch = {PT_UTILITY(label_trace, &params), .items = lists->pixel_count,
                        .stream_index = job->film->shape.stream_index};
    return pt_device_launch(job->film->device, &launch, err);
}

/* Returns what the kernel found, followed by up to `room` edges. The caller frees it. */
static pt_edges_found *find_edges(const pt_film *film, const pt_label_lists *lists, uint32_t room,
                                  pt_error *err) {
    size_t bytes = sizeof(pt_edges_found) + room * sizeof(pt_mask_edge);
    pt_edges_found *found = pt_alloc(1, bytes, err);
    pt_label_edges_params params = {.lists = *lists, .edge_room = room};
    pt_launch launch = {PT_UTILITY(label_edges, &params),
                        .items = lists->pixel_count + lists->pixel_count / lists->height,
                        .stream_index = film->shape.stream_index,
                        .output = {.host = found, .bytes = bytes, .params_field = &params.found}};
    if (found && pt_device_launch(film->device, &launch, err))
        return found;
    free(found);
    return NULL;
}

/* Takes the strip's edges and moves on; or if its lists were too short, makes the next longer. */
static bool collect_edges(const pt_film *film, const pt_label_lists *lists,
                          pt_label_progress *progress, pt_error *err) {
    /* All of the room is copied to the host, so it starts at what most pictures need. */
    uint32_t room = 4096 + lists->pixel_count / 16;
    pt_edges_found *found = find_edges(film, lists, room, err);
    if (!found)
        return false;
    pt_edges_found first = *found;
    if (first.lists_overflow) {
        free(found);
        progress->list_room *= 4;
        return lists->room < MOST_LIST_ROOM ||
               pt_fail(err, PT_E_LIMIT,
                       "labels: more than %d labelled objects lie behind one pixel; give groups of "
                       "them one `id`, or ask for nothing amodal",
                       MOST_LIST_ROOM);
    }
    if (PT_ITEM_COUNT(progress->edges, pt_mask_edge) + first.count > MOST_EDGES) {
        free(found);
        return pt_fail(err, PT_E_LIMIT,
                       "labels: the masks have more than %d runs; ask for a smaller `region`",
                       MOST_EDGES / 2);
    }
    if (first.count > room) {
        free(found);
        found = find_edges(film, lists, first.count, err);
        if (!found)
            return false;
    }
    pt_buffer_append(&progress->edges, found + 1, first.count * sizeof(pt_mask_edge));
    free(found);
    progress->next_column += lists->pixel_count / lists->height;
    return pt_buffer_check(&progress->edges, err);
}

bool pt_film_label_step(const pt_label_job *job, pt_label_progress *progress, pt_error *err) {
    pt_device *device = job->film->device;
    uint32_t width = job->region.width + 2 * job->margin_x;
    progress->list_room = PT_MAX(progress->list_room, FIRST_LIST_ROOM);
    pt_label_lists lists = {.first_column = progress->next_column,
                            .height = job->region.height + 2 * job->margin_y,
                            .room =
                                job->is_amodal ? PT_MIN(progress->list_room, job->label_count) : 0};
    uint32_t words = PT_LABEL_LIST_LABELS + lists.room;
    uint32_t pixels = PT_MIN(device->backend->step_items / 2, LIST_WORDS / words);
    lists.pixel_count =
        lists.height * PT_CLAMP(pixels / lists.height, 1, width - lists.first_column);
    size_t bytes = (size_t)lists.pixel_count * words * sizeof *lists.words;
    lists.words = pt_device_allocate_outside_budget(device, bytes, NULL, err);
    if (!lists.words)
        return false;
    bool done = trace_strip(job, &lists, err) && collect_edges(job->film, &lists, progress, err);
    pt_device_release_outside_budget(device, lists.words, bytes);
    progress->is_done = progress->next_column == width;
    return done;
}
