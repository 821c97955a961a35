/* Takes over the terminal on standard output, and gives it back however the program ends. */
#pragma once

#include "base/buffer.h"

/* From here on keys come at once, with no echo, and Ctrl-C exits with success. */
void ctl_screen_enter(void);
void ctl_screen_leave(void);

/* Without a terminal: $COLUMNS or 80, and rows enough for any picture. */
void ctl_screen_size(uint32_t *columns, uint32_t *rows);

/* Sleeps until `descriptor` can be read, keys come or the size changes; with `no_wait`, only polls.
 * Appends the keys. Returns whether the screen must be redrawn. */
bool ctl_screen_wait(int descriptor, bool no_wait, pt_buffer *keys);
