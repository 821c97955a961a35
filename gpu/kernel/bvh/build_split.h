/* The upper part of a BVH build on the device: binned SAH splits (Wald 2007), for all the nodes of
 * one level at a time. Partitions are stable, and atomics only count and take maxima, so the tree
 * does not depend on the order in which threads run. */
#pragma once

#include "gpu/kernel/bvh/build_types.h"

/* Reading first spares most of the atomics, since a range soon stops growing. */
PT_KERNEL_FN void pt_atomic_range_widen(pt_atomic_range *range, float low, float high) {
    uint32_t negated_low = PT_ATOMIC_LOAD(&range->negated_low), top = PT_ATOMIC_LOAD(&range->high);
    if (pt_ordered_bits(-low) > negated_low)
        PT_ATOMIC_MAX(&range->negated_low, pt_ordered_bits(-low));
    if (pt_ordered_bits(high) > top)
        PT_ATOMIC_MAX(&range->high, pt_ordered_bits(high));
}

PT_KERNEL_FN void pt_atomic_box_widen(pt_atomic_range ranges[3], pt_box box) {
    pt_atomic_range_widen(&ranges[0], box.low.x, box.high.x);
    pt_atomic_range_widen(&ranges[1], box.low.y, box.high.y);
    pt_atomic_range_widen(&ranges[2], box.low.z, box.high.z);
}

PT_KERNEL_FN pt_box pt_reference_box(const pt_build_reference *reference) {
    return pt_box_make(reference->low, reference->high);
}

/* What references are ordered by on an axis: twice a coordinate of the centroid, or the size. A
 * split by size takes a floor or a wall away from the small triangles around its centroid. */
PT_KERNEL_FN float pt_split_key(pt_box box, uint32_t axis) {
    pt_vec3 size = pt_box_size(box);
    return axis < 3 ? pt_axis(pt_add(box.low, box.high), axis) : size.x + size.y + size.z;
}

/* The keys that one thread has seen. */
typedef struct {
    float low[PT_SPLIT_AXES], high[PT_SPLIT_AXES];
} pt_key_bounds;

PT_KERNEL_FN pt_key_bounds pt_key_bounds_empty(void) {
    pt_key_bounds bounds;
    PT_UNROLL
    for (uint32_t axis = 0; axis < PT_SPLIT_AXES; axis++) {
        bounds.low[axis] = INFINITY;
        bounds.high[axis] = -INFINITY;
    }
    return bounds;
}

PT_KERNEL_FN void pt_key_bounds_add(pt_key_bounds *bounds, pt_box box) {
    PT_UNROLL
    for (uint32_t axis = 0; axis < PT_SPLIT_AXES; axis++) {
        bounds->low[axis] = pt_min(bounds->low[axis], pt_split_key(box, axis));
        bounds->high[axis] = pt_max(bounds->high[axis], pt_split_key(box, axis));
    }
}

/* Adds the keys to those of a task of the next level, which may be PT_NONE. */
PT_KERNEL_FN void pt_key_bounds_flush(const pt_build_params *params, const pt_key_bounds *bounds,
                                      uint32_t task) {
    if (task == PT_NONE || bounds->low[0] > bounds->high[0])
        return;
    PT_UNROLL
    for (uint32_t axis = 0; axis < PT_SPLIT_AXES; axis++)
        pt_atomic_range_widen(&params->next_tasks[task].keys[axis], bounds->low[axis],
                              bounds->high[axis]);
}

/* ---- Flags and their prefix sum ---- */

PT_KERNEL_FN uint32_t pt_chunk_end(const pt_build_params *params, size_t chunk) {
    uint32_t end = ((uint32_t)chunk + 1) * PT_BUILD_CHUNK;
    return end < params->count ? end : params->count;
}

PT_KERNEL_FN void pt_flags_store(const pt_build_params *params, size_t chunk, uint32_t flags) {
    params->flags[chunk] = flags;
    params->sums[0][chunk] = pt_count_bits(flags);
}

/* Turns one group of a level's numbers into their exclusive prefix sum, and gives the next level
 * the group's total. */
PT_KERNEL_FN void pt_build_scan(const pt_build_params *params, size_t item) {
    uint32_t *numbers = params->sums[params->scan_level], total = 0;
    for (size_t i = item << PT_SCAN_BITS; i < (item + 1) << PT_SCAN_BITS && i < params->scan_count;
         i++) {
        uint32_t number = numbers[i];
        numbers[i] = total;
        total += number;
    }
    params->sums[params->scan_level + 1][item] = total;
}

PT_KERNEL_FN bool pt_is_flagged(const pt_build_params *params, uint32_t place) {
    return params->flags[place / PT_BUILD_CHUNK] >> place % PT_BUILD_CHUNK & 1u;
}

PT_KERNEL_FN uint32_t pt_flags_before(const pt_build_params *params, uint32_t place) {
    uint32_t chunk = place / PT_BUILD_CHUNK;
    uint32_t sum = pt_count_bits(params->flags[chunk] & ((1u << place % PT_BUILD_CHUNK) - 1));
    PT_UNROLL
    for (uint32_t level = 0; level < PT_SCAN_LEVELS; level++)
        sum += params->sums[level][chunk >> level * PT_SCAN_BITS];
    return sum;
}

/* ---- The root's references ---- */

/* Writes a chunk's references, adds to their shapes' totals and the root's keys, and flags the
 * references that the tree is to hold. */
PT_KERNEL_FN void pt_build_references(const pt_build_params *params, size_t item) {
    uint32_t place = (uint32_t)item * PT_BUILD_CHUNK, end = pt_chunk_end(params, item), flags = 0;
    pt_key_bounds keys = pt_key_bounds_empty();
    while (place < end) {
        uint32_t shape = pt_task_of_item(params->shape_starts, params->shape_count, place);
        pt_build_totals *totals = &params->totals[shape];
        pt_box bounds = pt_empty_box();
        for (; place < end && place < params->shape_starts[shape + 1]; place++) {
            pt_primitive primitive;
            pt_soundness soundness = pt_shape_primitive(
                &params->shapes[shape], shape, place - params->shape_starts[shape], &primitive);
            if (soundness == PT_SOUND)
                bounds = pt_box_union(
                    bounds, pt_primitive_extent(&primitive, params->shapes[shape].is_points));
            else
                PT_ATOMIC_INCREMENT(soundness == PT_DEGENERATE ? &totals->degenerate
                                                               : &totals->not_finite);
            if (soundness != PT_SOUND && !params->keep_unsound)
                continue;
            pt_box box = pt_primitive_box(&primitive);
            pt_build_reference reference = {box.low, place, box.high, 0};
            params->references[place] = reference;
            pt_key_bounds_add(&keys, box);
            flags |= 1u << place % PT_BUILD_CHUNK;
        }
        pt_atomic_box_widen(totals->box, bounds);
    }
    pt_key_bounds_flush(params, &keys, 0);
    pt_flags_store(params, item, flags);
}

/* Moves a flagged reference to its place among the flagged ones. */
PT_KERNEL_FN void pt_build_compact(const pt_build_params *params, size_t item) {
    if (pt_is_flagged(params, (uint32_t)item))
        params->next_references[pt_flags_before(params, (uint32_t)item)] = params->references[item];
}

/* ---- One level of splits ---- */

/* The bins of one task on one axis. */
typedef struct {
    pt_build_bin *bins;
    uint32_t count;
    float low, scale; /* From a key to a bin. */
} pt_binning;

/* A task has bins in proportion to its references, so the place of its references gives it room of
 * its own among the bins. */
PT_KERNEL_FN pt_binning pt_binning_of(const pt_build_params *params, const pt_build_task *task,
                                      uint32_t axis) {
    pt_binning binning;
    uint32_t most = (task->end - task->begin) / PT_REFERENCES_PER_BIN;
    binning.count = most < PT_MAX_BINS ? most : (uint32_t)PT_MAX_BINS;
    binning.bins = params->bins + (size_t)(task->begin / PT_REFERENCES_PER_BIN) * PT_SPLIT_AXES +
                   (size_t)axis * binning.count;
    binning.low = pt_atomic_range_low(task->keys[axis]);
    float extent = pt_atomic_range_high(task->keys[axis]) - binning.low;
    binning.scale = extent > 1e-30f ? (float)binning.count / extent : 0.0f;
    return binning;
}

PT_KERNEL_FN uint32_t pt_bin_of(const pt_binning *binning, float key) {
    return (uint32_t)pt_clamp((key - binning->low) * binning->scale, 0.0f,
                              (float)(binning->count - 1));
}

PT_KERNEL_FN void pt_bin_add(pt_build_bin *bin, pt_box box, uint32_t count) {
    if (!count)
        return;
    pt_atomic_box_widen(bin->box, box);
    PT_ATOMIC_ADD(&bin->count, count);
}

/* Bins a chunk of references on one axis. Neighbours in a mesh mostly share a bin, so each run of
 * such references is added at once. */
PT_KERNEL_FN void pt_build_bin_chunk(const pt_build_params *params, size_t item) {
    size_t chunk = item / PT_SPLIT_AXES;
    uint32_t axis = item % PT_SPLIT_AXES, task = PT_NONE, run_length = 0;
    pt_binning binning = {NULL, 0, 0.0f, 0.0f};
    pt_build_bin *run_bin = NULL;
    pt_box run_box = pt_empty_box();
    for (uint32_t i = (uint32_t)chunk * PT_BUILD_CHUNK; i < pt_chunk_end(params, chunk); i++) {
        const pt_build_reference reference = PT_FETCH(&params->references[i]);
        if (reference.task == PT_NONE)
            continue;
        if (reference.task != task) {
            task = reference.task;
            binning = pt_binning_of(params, &params->tasks[task], axis);
        }
        pt_box box = pt_reference_box(&reference);
        pt_build_bin *bin = binning.bins + pt_bin_of(&binning, pt_split_key(box, axis));
        if (bin != run_bin) {
            pt_bin_add(run_bin, run_box, run_length);
            run_bin = bin;
            run_box = pt_empty_box();
            run_length = 0;
        }
        run_box = pt_box_union(run_box, box);
        run_length++;
    }
    pt_bin_add(run_bin, run_box, run_length);
}

/* The best split that a sweep has found so far. */
typedef struct {
    float cost;
    uint32_t imbalance;
} pt_split_merit;

/* Whether a split is the best so far, which it then becomes. Equal costs go to the more even split.
 */
PT_KERNEL_FN bool pt_split_improves(pt_split_merit *best, float left_area, uint32_t left,
                                    float right_area, uint32_t right) {
    float cost = left_area * (float)left + right_area * (float)right;
    uint32_t imbalance = left > right ? left - right : right - left;
    if (!(cost < best->cost || (cost == best->cost && imbalance < best->imbalance)))
        return false;
    best->cost = cost;
    best->imbalance = imbalance;
    return true;
}

/* Tries the splits between the bins of one axis, and empties those bins for the next level. */
PT_KERNEL_FN void pt_sweep_bins(const pt_build_params *params, pt_build_task *task, uint32_t axis,
                                pt_split_merit *best) {
    pt_binning binning = pt_binning_of(params, task, axis);
    float right_areas[PT_MAX_BINS];
    pt_box box = pt_empty_box();
    for (uint32_t i = binning.count; i-- > 0;) {
        box = pt_box_union(box, pt_atomic_box_read(binning.bins[i].box));
        right_areas[i] = pt_box_half_area(box);
    }
    box = pt_empty_box();
    uint32_t left = 0, count = task->end - task->begin;
    for (uint32_t i = 0; i < binning.count; i++) {
        if (left && left < count && params->level < PT_MAX_SAH_LEVELS &&
            pt_split_improves(best, pt_box_half_area(box), left, right_areas[i], count - left)) {
            task->axis = axis;
            task->left_bins = i;
            task->middle = task->begin + left;
        }
        const pt_build_bin bin = binning.bins[i], empty = {{{0, 0}, {0, 0}, {0, 0}}, 0};
        box = pt_box_union(box, pt_atomic_box_read(bin.box));
        left += bin.count;
        binning.bins[i] = empty;
    }
}

/* Starts the subtree of a range of references at a binary node. Returns its task in the next level,
 * or PT_NONE if it is small. */
PT_KERNEL_FN uint32_t pt_start_subtree(const pt_build_params *params, uint32_t node, uint32_t begin,
                                       uint32_t end) {
    if (end - begin == 1)
        return PT_NONE;
    params->binary_nodes[node].begin = begin;
    params->binary_nodes[node].end = end;
    if (end - begin <= PT_SMALL_SUBTREE) {
        params->small_subtrees[PT_ATOMIC_INCREMENT(&params->counters->small_subtrees)] = node;
        return PT_NONE;
    }
    uint32_t place = PT_ATOMIC_INCREMENT(&params->counters->large_nodes);
    params->large_nodes[place] = node;
    pt_build_task *task = &params->next_tasks[place - params->level_end];
    memset(task->keys, 0, sizeof task->keys);
    task->begin = begin;
    task->end = end;
    return place - params->level_end;
}

/* Chooses a task's split, and starts its two children. */
PT_KERNEL_FN void pt_build_split(const pt_build_params *params, size_t item) {
    pt_build_task *task = &params->tasks[item];
    pt_split_merit best = {INFINITY, PT_NONE};
    task->axis = PT_NONE;
    task->middle = task->begin + (task->end - task->begin) / 2;
    PT_NO_UNROLL
    for (uint32_t axis = 0; axis < PT_SPLIT_AXES; axis++)
        pt_sweep_bins(params, task, axis, &best);
    params->binary_nodes[params->large_nodes[params->level_begin + item]].middle = task->middle;
    task->children[0] = pt_start_subtree(params, task->middle - 1, task->begin, task->middle);
    task->children[1] = pt_start_subtree(params, task->middle, task->middle, task->end);
}

/* Flags those of a chunk's references that go to a first child, and gives the children their keys.
 */
PT_KERNEL_FN void pt_build_classify(const pt_build_params *params, size_t item) {
    uint32_t place = (uint32_t)item * PT_BUILD_CHUNK, end = pt_chunk_end(params, item), flags = 0;
    while (place < end) {
        uint32_t number = params->references[place].task;
        if (number == PT_NONE) {
            place++;
            continue;
        }
        const pt_build_task task = params->tasks[number];
        pt_binning binning =
            pt_binning_of(params, &params->tasks[number], task.axis == PT_NONE ? 0 : task.axis);
        pt_key_bounds left = pt_key_bounds_empty(), right = left;
        for (; place < end && place < task.end; place++) {
            const pt_build_reference reference = PT_FETCH(&params->references[place]);
            pt_box box = pt_reference_box(&reference);
            if (task.axis == PT_NONE
                    ? place < task.middle
                    : pt_bin_of(&binning, pt_split_key(box, task.axis)) < task.left_bins) {
                pt_key_bounds_add(&left, box);
                flags |= 1u << place % PT_BUILD_CHUNK;
            } else {
                pt_key_bounds_add(&right, box);
            }
        }
        pt_key_bounds_flush(params, &left, task.children[0]);
        pt_key_bounds_flush(params, &right, task.children[1]);
    }
    pt_flags_store(params, item, flags);
}

/* Moves a reference to its place in its child. */
PT_KERNEL_FN void pt_build_partition(const pt_build_params *params, size_t item) {
    pt_build_reference reference = PT_FETCH(&params->references[item]);
    uint32_t place = (uint32_t)item;
    if (reference.task != PT_NONE) {
        const pt_build_task *task = &params->tasks[reference.task];
        uint32_t lefts = pt_flags_before(params, place) - pt_flags_before(params, task->begin);
        bool is_left = pt_is_flagged(params, place);
        reference.task = task->children[!is_left];
        place = is_left ? task->begin + lefts : task->middle + (place - task->begin - lefts);
    }
    params->next_references[place] = reference;
}
