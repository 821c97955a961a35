#include "daemon/import/worker/volume/grid_choice.h"

#include "daemon/import/worker/lines.h"
#include "daemon/import/worker/reader.h"

#include <stdio.h>
#include <string.h>

const char *pt_grid_name_in(const char *path) {
    static const char *const marks[] = {".vdb#", ".nvdb#"};
    for (size_t i = 0; i < PT_COUNT(marks); i++) {
        const char *mark = strcasestr(path, marks[i]);
        if (mark)
            return mark + strlen(marks[i]);
    }
    return NULL;
}

bool pt_grid_choice_offer(pt_grid_choice *choice, const char *name, bool holds_floats) {
    /* Other renderers would take emission or colour from a grid of such a name. */
    bool is_shading_grid =
        pt_is_listed("temperature heat flame flames emission color Cd albedo", name);
    choice->has_shading_grid |= is_shading_grid;
    if (!holds_floats)
        return false;
    size_t used = strlen(choice->names);
    snprintf(choice->names + used, sizeof choice->names - used, "%s\"%s\"", used ? ", " : "", name);
    const char *wanted = choice->file->grid_name;
    bool is_wanted = strcmp(name, wanted ? wanted : "density") == 0;
    bool is_best = !choice->is_settled && (is_wanted || !choice->float_grids);
    choice->float_grids++;
    choice->is_settled |= is_wanted;
    if (is_best)
        choice->chose_shading_grid = is_shading_grid;
    return is_best;
}

bool pt_grid_choice_finish(const pt_grid_choice *choice, const char *format, pt_error *err) {
    const char *wanted = choice->file->grid_name;
    if (!choice->float_grids)
        return pt_bad_file(err, "the %s file has no grid of floats", format);
    if (wanted)
        return choice->is_settled ||
               pt_bad_file(err, "it has no grid of floats named \"%.100s\", only %s", wanted,
                           choice->names);
    if (choice->float_grids > 1 && !choice->is_settled)
        pt_decoding_omit(choice->file, PT_OMITS_OTHER_GRIDS);
    else if (choice->has_shading_grid && !choice->chose_shading_grid)
        pt_decoding_omit(choice->file, PT_OMITS_SHADING_GRIDS);
    return true;
}
