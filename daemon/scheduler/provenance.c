/* The build fingerprint, from the GNU build ID in the running program. */
#include "daemon/scheduler/provenance.h"

#include "protocol/catalog.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdio.h>

enum { ID_BYTES = 16 };

/* dl_iterate_phdr visits the program before its libraries, and returning 1 ends the visit. */
static int read_build_id(struct dl_phdr_info *program, size_t size, void *text) {
    (void)size;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr;
         segment < program->dlpi_phdr + program->dlpi_phnum; segment++) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        const unsigned char *at = (const unsigned char *)(program->dlpi_addr + segment->p_vaddr),
                            *end = at + segment->p_memsz;
        while (segment->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            const unsigned char *contents = at + sizeof *note + ((note->n_namesz + 3) & ~3u);
            if (note->n_type == NT_GNU_BUILD_ID)
                sodium_bin2hex(text, 2 * ID_BYTES + 1, contents, PT_MIN(note->n_descsz, ID_BYTES));
            at = contents + ((note->n_descsz + 3) & ~3u);
        }
    }
    return 1;
}

/* The C library's version is included, since samples depend on its sines and logarithms. */
void pt_build_fingerprint(const pt_device *device, char fingerprint[PT_NAME_SIZE]) {
    const pt_device_info *info = pt_device_describe(device);
    char build[2 * ID_BYTES + 1] = "";
    dl_iterate_phdr(read_build_id, build);
    snprintf(fingerprint, PT_NAME_SIZE, "photond %s %s, glibc %s, %s %s", PT_VERSION, build,
             gnu_get_libc_version(), info->backend, info->kind);
}
