/* Loading assimp ahead of its first use. */
#pragma once

/* Only the first call does anything. A failure is reported when a file needs assimp. */
void pt_assimp_load(void);
