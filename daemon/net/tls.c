#include "daemon/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

static bool check_readable(const char *key, const char *path, pt_error *err) {
    return access(path, R_OK) == 0 || pt_fail(err, PT_E_IO, "%s: %s: %m", key, path);
}

pt_certificate *pt_certificate_read(const char *chain, const char *key, pt_error *err) {
    static char no_passphrase[] = ""; /* Or OpenSSL would ask at the terminal. */
    if (!check_readable("tls_certificate", chain, err) || !check_readable("tls_key", key, err))
        return NULL;
    SSL_CTX *holder = SSL_CTX_new(TLS_server_method());
    if (holder)
        SSL_CTX_set_default_passwd_cb_userdata(holder, no_passphrase);
    if (holder && SSL_CTX_use_certificate_chain_file(holder, chain) == 1 &&
        SSL_CTX_use_PrivateKey_file(holder, key, SSL_FILETYPE_PEM) == 1 &&
        SSL_CTX_check_private_key(holder) == 1)
        return holder;
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    pt_error_set(err, PT_E_IO,
                 "tls_certificate and tls_key must be a matching pair of PEM files, with no "
                 "passphrase: %s",
                 reason ? reason : "they cannot be read");
    ERR_clear_error();
    SSL_CTX_free(holder);
    return NULL;
}

void pt_certificate_free(pt_certificate *certificate) {
    SSL_CTX_free(certificate);
}

static int present(SSL *connection, void *current) {
    SSL_CTX *holder = *(SSL_CTX **)current;
    STACK_OF(X509) *chain = NULL;
    SSL_CTX_get0_chain_certs(holder, &chain);
    SSL_certs_clear(connection); /* The first one may have another kind of key, and so stay. */
    return SSL_use_cert_and_key(connection, SSL_CTX_get0_certificate(holder),
                                SSL_CTX_get0_privatekey(holder), chain, true);
}

void pt_certificate_serve(SSL_CTX *context, pt_certificate **current) {
    SSL_CTX_set_cert_cb(context, present, current);
    /* A client that reads and writes on two threads, as Python's websockets does, can lose its
     * request when a ticket arrives. Under TLS 1.3 a ticket would save no round trip anyway. */
    SSL_CTX_set_num_tickets(context, 0);
}
