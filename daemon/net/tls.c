#include "daemon/net/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <unistd.h>

static bool check_readable(const char *setting, const char *path, pt_error *err) {
    if (access(path, R_OK) != 0)
        return pt_fail(err, PT_E_IO, "%s: %s: %m", setting, path);
    return true;
}

static bool load_pair(SSL_CTX *holder, const char *chain, const char *key) {
    static char no_passphrase[] = ""; /* Without this, OpenSSL would ask at the terminal. */
    SSL_CTX_set_default_passwd_cb_userdata(holder, no_passphrase);
    if (SSL_CTX_use_certificate_chain_file(holder, chain) != 1)
        return false;
    if (SSL_CTX_use_PrivateKey_file(holder, key, SSL_FILETYPE_PEM) != 1)
        return false;
    return SSL_CTX_check_private_key(holder) == 1;
}

pt_certificate *pt_certificate_read(const char *chain, const char *key, pt_error *err) {
    if (!check_readable("tls_certificate", chain, err) || !check_readable("tls_key", key, err))
        return NULL;
    SSL_CTX *holder = SSL_CTX_new(TLS_server_method());
    if (holder && load_pair(holder, chain, key))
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
    /* OpenSSL keeps a certificate for each kind of key, so the one from the start could stay. */
    SSL_certs_clear(connection);
    return SSL_use_cert_and_key(connection, SSL_CTX_get0_certificate(holder),
                                SSL_CTX_get0_privatekey(holder), chain, true);
}

void pt_certificate_serve(SSL_CTX *context, pt_certificate **current) {
    SSL_CTX_set_cert_cb(context, present, current);
    /* A client that reads and writes on two threads, as Python's websockets does, can lose its
     * request when a ticket arrives. Under TLS 1.3 a ticket would save no round trip anyway. */
    SSL_CTX_set_num_tickets(context, 0);
}
