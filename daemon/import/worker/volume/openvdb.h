/* OpenVDB's .vdb files. */
#pragma once

/* Loads the module that reads them, which the sandbox would not allow later. A failure is reported
 * when a file needs the module. */
void pt_openvdb_load(void);
