/* Tells panes of glass from solids, which an MTL cannot say. A solid needs a closed surface: a ray
 * that refracts into a single sheet never comes out, and no shadow ray passes. So a glass material
 * whose faces are mostly open sheets is made thin-walled. */
#include "daemon/import/worker/obj/obj.h"

#include <math.h>
#include <meshoptimizer.h>
#include <stdlib.h>

/* A vertex in the union-find forest of connected glass faces. The sums are kept at the roots. */
typedef struct {
    uint32_t parent;
    double area, volume, rim; /* `rim` is the length of the edges that only one face has. */
} component;

typedef struct {
    const pt_obj *obj;
    const bool *is_glass;     /* For each material name. */
    uint32_t *vertex_numbers; /* For each position of the file; equal positions share a number. */
    float *positions;         /* For each vertex number. */
    component *components;
    uint64_t *edges; /* Two vertex numbers each, the lower first. */
    size_t edge_count;
} survey;

static component *component_of(const survey *s, uint32_t vertex) {
    component *all = s->components;
    while (all[vertex].parent != vertex)
        vertex = all[vertex].parent = all[all[vertex].parent].parent;
    return &all[vertex];
}

/* Corners wrap around. */
static uint32_t vertex_at(const survey *s, const pt_obj_face *face, uint32_t corner) {
    const pt_obj_corner *corners = PT_ITEMS(s->obj->corners, pt_obj_corner) + face->first_corner;
    return s->vertex_numbers[corners[corner % face->corner_count].position];
}

static void subtract(const survey *s, uint32_t to, uint32_t from, double difference[3]) {
    for (size_t axis = 0; axis < 3; axis++)
        difference[axis] =
            (double)s->positions[(size_t)3 * to + axis] - s->positions[(size_t)3 * from + axis];
}

static double length_of(const double v[3]) {
    return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
}

/* The face's normal times its area. */
static void find_vector_area(const survey *s, const pt_obj_face *face, double sum[3]) {
    sum[0] = sum[1] = sum[2] = 0;
    for (uint32_t i = 1; i + 1 < face->corner_count; i++) {
        double a[3], b[3];
        subtract(s, vertex_at(s, face, i), vertex_at(s, face, 0), a);
        subtract(s, vertex_at(s, face, i + 1), vertex_at(s, face, 0), b);
        for (int axis = 0; axis < 3; axis++)
            sum[axis] +=
                (a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3]) / 2;
    }
}

static void connect_face(survey *s, const pt_obj_face *face) {
    for (uint32_t i = 0; i < face->corner_count; i++) {
        uint32_t from = vertex_at(s, face, i), to = vertex_at(s, face, i + 1);
        s->edges[s->edge_count++] = (uint64_t)PT_MIN(from, to) << 32 | PT_MAX(from, to);
        component_of(s, to)->parent = component_of(s, from)->parent;
    }
}

/* The volume is that of the cone from the component's root vertex, which is signed. */
static void measure_face(const survey *s, const pt_obj_face *face) {
    component *c = component_of(s, vertex_at(s, face, 0));
    double area[3];
    find_vector_area(s, face, area);
    if (!isfinite(length_of(area)))
        return;
    c->area += length_of(area);
    for (uint32_t i = 0; i < face->corner_count; i++) {
        double away[3];
        subtract(s, vertex_at(s, face, i), c->parent, away);
        c->volume +=
            (area[0] * away[0] + area[1] * away[1] + area[2] * away[2]) / 3 / face->corner_count;
    }
}

static int compare_edges(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void measure_rims(const survey *s) {
    qsort(s->edges, s->edge_count, sizeof *s->edges, compare_edges);
    for (size_t i = 0; i < s->edge_count; i++) {
        uint64_t edge = s->edges[i];
        if ((i && s->edges[i - 1] == edge) || (i + 1 < s->edge_count && s->edges[i + 1] == edge))
            continue;
        double along[3];
        subtract(s, (uint32_t)edge, (uint32_t)(edge >> 32), along);
        component_of(s, (uint32_t)edge)->rim += length_of(along);
    }
}

/* The square of the rim is at least 4 pi times the area of a flat sheet, and 2 pi times that of a
 * hemisphere, but far less for a solid with a crack or a small hole. Two sheets back to back have
 * no rim, and no volume either. */
static bool is_sheet(const component *c) {
    return c->rim * c->rim > c->area || fabs(c->volume) < 1e-6 * c->area * sqrt(c->area);
}

/* The top of a liquid is open too, with its container as the rest of its surface. Water and drinks
 * have an index from 1.3 to 1.4, which no window has. */
static bool may_be_pane(const cJSON *material) {
    double ior = pt_json_number(pt_json_get(material, "values"), "ior", 1.5);
    return !(ior > 1.29 && ior < 1.4);
}

static bool survey_glass(survey *s, size_t corner_count, pt_arena *arena, pt_error *err) {
    const pt_obj *obj = s->obj;
    size_t position_count = obj->positions.size / 12, count = 0;
    uint32_t *used = pt_arena_alloc(arena, corner_count + 2, sizeof *used, err);
    s->edges = pt_arena_alloc(arena, corner_count, sizeof *s->edges, err);
    s->vertex_numbers = pt_arena_alloc(arena, position_count, sizeof *s->vertex_numbers, err);
    if (!used || !s->edges || !s->vertex_numbers)
        return false;
    const pt_obj_face *faces = PT_ITEMS(obj->faces, pt_obj_face),
                      *end = faces + PT_ITEM_COUNT(obj->faces, pt_obj_face);
    for (const pt_obj_face *face = faces; face < end; face++)
        for (uint32_t i = 0; s->is_glass[face->material] && i < face->corner_count; i++)
            used[count++] = PT_ITEMS(obj->corners, pt_obj_corner)[face->first_corner + i].position;
    /* meshoptimizer takes whole triangles, so the list is padded with vertex 0. */
    count = meshopt_generateVertexRemap(s->vertex_numbers, used, (count + 2) / 3 * 3,
                                        obj->positions.data, position_count, 12);
    s->positions = pt_arena_alloc(arena, count, 12, err);
    s->components = pt_arena_alloc(arena, count, sizeof *s->components, err);
    if (!s->positions || !s->components)
        return false;
    meshopt_remapVertexBuffer(s->positions, obj->positions.data, position_count, 12,
                              s->vertex_numbers);
    for (uint32_t i = 0; i < count; i++)
        s->components[i].parent = i;
    for (const pt_obj_face *face = faces; face < end; face++)
        if (s->is_glass[face->material])
            connect_face(s, face);
    for (const pt_obj_face *face = faces; face < end; face++)
        if (s->is_glass[face->material])
            measure_face(s, face);
    measure_rims(s);
    return true;
}

typedef struct {
    double sheets, solids;
} areas;

static void choose_thickness(pt_reader *reader, cJSON *material, areas of) {
    bool is_pane = of.sheets > of.solids;
    if (is_pane)
        cJSON_AddNumberToObject(pt_json_get(material, "values"), "thickness", 0);
    if (of.sheets > 0 && of.solids > 0)
        pt_reader_warn(reader,
                       "material \"%s\" is on both open sheets and closed solids, and all are "
                       "taken as %s; give each kind a material of its own",
                       pt_json_string(material, "name", ""), is_pane ? "panes" : "solids");
}

static bool find_panes(pt_reader *reader, const pt_obj *obj, cJSON *const *materials,
                       pt_arena *arena, pt_error *err) {
    uint32_t material_count = PT_ITEM_COUNT(obj->material_names, const char *);
    bool *is_glass = pt_arena_alloc(arena, material_count, sizeof *is_glass, err);
    areas *sums = pt_arena_alloc(arena, material_count, sizeof *sums, err);
    if (!is_glass || !sums)
        return false;
    for (uint32_t i = 0; i < material_count; i++)
        is_glass[i] = pt_json_number(pt_json_get(materials[i], "values"), "transmission", 0) > 0;
    const pt_obj_face *faces = PT_ITEMS(obj->faces, pt_obj_face),
                      *end = faces + PT_ITEM_COUNT(obj->faces, pt_obj_face);
    size_t corner_count = 0;
    for (const pt_obj_face *face = faces; face < end; face++)
        corner_count += is_glass[face->material] ? face->corner_count : 0;
    if (!corner_count)
        return true;
    survey s = {.obj = obj, .is_glass = is_glass};
    if (!survey_glass(&s, corner_count, arena, err))
        return false;
    for (const pt_obj_face *face = faces; face < end; face++) {
        if (!is_glass[face->material])
            continue;
        double area[3];
        find_vector_area(&s, face, area);
        areas *sum = &sums[face->material];
        *(is_sheet(component_of(&s, vertex_at(&s, face, 0))) ? &sum->sheets : &sum->solids) +=
            fmax(length_of(area), 0);
    }
    for (uint32_t i = 0; i < material_count; i++)
        if (is_glass[i] && may_be_pane(materials[i]))
            choose_thickness(reader, materials[i], sums[i]);
    return true;
}

bool pt_obj_find_panes(pt_reader *reader, const pt_obj *obj, cJSON *const *materials,
                       pt_error *err) {
    pt_arena arena = {0};
    bool done = find_panes(reader, obj, materials, &arena, err);
    pt_arena_free(&arena);
    return done;
}
