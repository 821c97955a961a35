/* A certificate that can be replaced while the daemon runs, which libwebsockets has no call for. */
#pragma once

#include "base/error.h"

/* An SSL_CTX that serves only to hold a chain and its key. */
typedef struct ssl_ctx_st pt_certificate;

/* From a PEM chain and its key. Any thread. */
pt_certificate *pt_certificate_read(const char *chain, const char *key, pt_error *err);
/* NULL is fine. Connections that were made with the certificate go on. */
void pt_certificate_free(pt_certificate *certificate);
/* Each handshake in `context` takes the certificate that is then at *current. */
void pt_certificate_serve(struct ssl_ctx_st *context, pt_certificate **current);
