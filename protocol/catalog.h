/* The one description of the protocol, read from commands.json and document.json, which are built
 * into the program. Dispatch, validation, help, rpc.discover and the reference page all come from
 * it.
 *
 * Both files hold JSON Schemas under "definitions", with two shorthands: {"use": NAME} takes the
 * keys of a definition, and {"include": [NAMES]} takes the properties of several. An object with
 * "properties" allows no others. */
#pragma once

#include "protocol/schema.h"

#define PT_VERSION "0.1.0"
#define PT_PROTOCOL_VERSION 1
#define PT_DOCUMENT_VERSION 1

/* Call once, before any other function here. The catalog then never changes, so any thread may read
 * it. */
bool pt_catalog_load(pt_error *err);
void pt_catalog_unload(void);

/* Keyed by method. Each has "summary", "params", "result" and "example". */
const cJSON *pt_catalog_commands(void);
/* For an unknown method, the error names the nearest known one. */
const cJSON *pt_catalog_command(const char *method, pt_error *err);
const cJSON *pt_catalog_definition(const char *name);
/* The default values of a definition's properties. */
const cJSON *pt_catalog_defaults(const char *name);

/* The text of `help`: a list of all methods, or the parameters and result of one. */
void pt_catalog_print_overview(pt_buffer *out);
void pt_catalog_print_help(pt_buffer *out, const cJSON *command);
/* The Markdown of docs/reference.md. */
void pt_catalog_print_reference(pt_buffer *out);
/* The OpenRPC document: of all methods, or of the command `only` if that is not NULL. */
cJSON *pt_catalog_openrpc(const cJSON *only);
