/* Reading a file that the daemon has stored, such as a checkpoint or an uploaded film, and making
 * the folders for such files. These wait for the disk, so not on the loop thread. */
#pragma once

#include "base/buffer.h"

/* Reads up to `max_bytes` of a plain file into an empty buffer. A link is refused. The error's
 * message calls the file "it", for the caller to put a name before. */
bool pt_read_stored_file(const char *path, size_t max_bytes, pt_buffer *file, pt_error *err);
/* Makes such an error of errno, for a failure to `verb` the file. Returns false. */
bool pt_stored_file_fail(const char *verb, pt_error *err);

/* Makes a folder with its parents, unless it exists, so that it survives a power cut. Fails with
 * errno set. */
bool pt_make_folder(const char *path);
/* Makes the names in a folder survive a power cut. */
void pt_sync_folder(const char *path);
