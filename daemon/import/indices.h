/* The check of vertex indices, which the child and the daemon both make. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Spreads a long array over the cores. */
bool pt_indices_are_below(const uint32_t *indices, size_t count, uint32_t limit);
