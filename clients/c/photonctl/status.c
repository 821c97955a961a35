/* Lays out the result of `status` as tables. */
#include "status.h"

#include "base/memory.h"
#include "terminal.h"

#include <math.h>

enum { MAX_COLUMNS = 10 };

typedef enum { PLAIN, BYTES, SECONDS, RATE } unit;

typedef struct {
    const char *heading, *key;
    unit unit;
} column;

typedef struct {
    const char *key;
    column columns[MAX_COLUMNS]; /* Unused entries have a NULL key. */
} table;

static const table tables[] = {
    {"devices",
     {{"DEVICE", "device", PLAIN}, {"NAME", "name", PLAIN}, {"MEMORY", "memory_bytes", BYTES}}},
    {"scenes",
     {{"SCENE", "scene", PLAIN},
      {"TRIANGLES", "triangles", PLAIN},
      {"MEMORY", "memory_bytes", BYTES},
      {"VIEWS", "views", PLAIN}}},
    {"views",
     {{"VIEW", "view", PLAIN},
      {"SCENE", "scene", PLAIN},
      {"WIDTH", "width", PLAIN},
      {"HEIGHT", "height", PLAIN},
      {"SPP", "spp", PLAIN},
      {"TARGET", "target_spp", PLAIN},
      {"SAMPLES/S", "samples_per_second", RATE},
      {"LEFT", "seconds_left", SECONDS},
      {"ERROR", "error", PLAIN}}},
    {"jobs",
     {{"JOB", "job", PLAIN},
      {"METHOD", "method", PLAIN},
      {"ELAPSED", "elapsed", SECONDS},
      {"STAGE", "stage", PLAIN},
      {"SPP", "spp", PLAIN},
      {"TARGET", "target_spp", PLAIN},
      {"LEFT", "seconds_left", SECONDS}}},
};

static void print_scaled(pt_buffer *out, double value, double step, const char *const names[5]) {
    size_t power = 0;
    for (; value >= step && power < 4; power++)
        value /= step;
    pt_buffer_printf(out, "%.*f%s", power ? 1 : 0, value, names[power]);
}

static void print_number(pt_buffer *out, double value, unit in) {
    if (in == BYTES)
        print_scaled(out, value, 1024, (const char *[]){" B", " KiB", " MiB", " GiB", " TiB"});
    else if (in == RATE)
        print_scaled(out, value, 1000, (const char *[]){"", "k", "M", "G", "T"});
    else if (in == PLAIN)
        pt_buffer_printf(out, "%.0f", value);
    else if (value < 60)
        pt_buffer_printf(out, "%.1f s", value);
    else if (value < 3600)
        pt_buffer_printf(out, "%.0f min %.0f s", floor(value / 60), floor(fmod(value, 60)));
    else
        pt_buffer_printf(out, "%.0f h %.0f min", floor(value / 3600),
                         floor(fmod(value, 3600) / 60));
}

static void print_field(pt_buffer *out, const cJSON *object, const char *key, unit in) {
    const cJSON *value = pt_json_get(object, key);
    if (cJSON_IsNumber(value))
        print_number(out, cJSON_GetNumberValue(value), in);
    else
        ctl_append_printable(out, pt_json_string(object, key, "-"));
}

/* A NULL row stands for the headings. Returns the cell's width in characters. */
static size_t print_cell(pt_buffer *out, const cJSON *row, const column *at) {
    size_t start = out->size, characters = 0;
    if (row)
        print_field(out, row, at->key, at->unit);
    else
        pt_buffer_puts(out, at->heading);
    for (size_t i = start; i < out->size; i++)
        characters += (out->data[i] & 0xc0) != 0x80;
    return characters;
}

/* Pads each cell to its column's width, and widens the column where the cell is wider. */
static void print_row(pt_buffer *out, const table *layout, const cJSON *row, size_t *widths) {
    size_t gap = 0;
    for (size_t i = 0; i < MAX_COLUMNS && layout->columns[i].key; i++) {
        pt_buffer_printf(out, "%*s", (int)gap, "");
        size_t width = print_cell(out, row, &layout->columns[i]);
        widths[i] = PT_MAX(widths[i], width);
        gap = widths[i] - width + 2;
    }
    pt_buffer_puts(out, "\n");
}

static void print_table(pt_buffer *out, const table *layout, const cJSON *rows) {
    size_t widths[MAX_COLUMNS] = {0}, start = out->size;
    /* The first pass only finds the widths. */
    for (int pass = 0; pass < 2; pass++) {
        pt_buffer_truncate(out, start);
        pt_buffer_puts(out, "\n");
        print_row(out, layout, NULL, widths);
        const cJSON *row = NULL;
        cJSON_ArrayForEach (row, rows)
            print_row(out, layout, row, widths);
    }
}

static void print_summary(pt_buffer *out, const cJSON *status) {
    const cJSON *memory = pt_json_get(status, "memory");
    double connections = pt_json_number(status, "connections", 0);
    pt_buffer_puts(out, "photond ");
    print_field(out, status, "version", PLAIN);
    pt_buffer_puts(out, ", up ");
    print_field(out, status, "uptime", SECONDS);
    pt_buffer_printf(out, ", %.0f connection%s%s\nmemory: ", connections,
                     connections == 1 ? "" : "s",
                     pt_json_bool(status, "draining", false) ? ", draining" : "");
    print_field(out, memory, "device_used_bytes", BYTES);
    pt_buffer_puts(out, " of ");
    print_field(out, memory, "device_total_bytes", BYTES);
    pt_buffer_puts(out, " on the device, ");
    print_field(out, memory, "host_resident_bytes", BYTES);
    pt_buffer_puts(out, " on the host\n");
}

void ctl_status_print(pt_buffer *out, const cJSON *status) {
    print_summary(out, status);
    for (size_t i = 0; i < PT_COUNT(tables); i++) {
        const cJSON *rows = pt_json_get(status, tables[i].key);
        if (cJSON_GetArraySize(rows))
            print_table(out, &tables[i], rows);
    }
}
