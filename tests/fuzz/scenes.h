/* Scenes on a CPU device, with no daemon around them. */
#pragma once

#include "daemon/scene/scene.h"
#include "tests/fuzz/fuzz.h"

extern pt_device *fuzz_device;
extern pt_cache *fuzz_cache;
void fuzz_scenes_start(void);
void fuzz_scenes_stop(void);

/* Takes the JSON, which may be NULL: a document, or a patch of `base`. NULL means that it was
 * refused. */
pt_scene *fuzz_compile(cJSON *json, const pt_scene *base);
/* Appends a few pixels of each pass. `choice` picks the settings. */
void fuzz_render(const pt_scene *scene, uint64_t choice, pt_buffer *pixels);
/* Compiles and renders a document, and tells whether it loaded. */
bool fuzz_show(const char *document, uint64_t choice);
