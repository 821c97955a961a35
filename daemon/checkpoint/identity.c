#include "daemon/checkpoint/identity.h"

#include <sodium.h>

static bool identify(pt_film_identity *identity, const char *scene_hash, const cJSON *camera,
                     const pt_camera_keys *camera_keys, const pt_settings *settings,
                     pt_error *err) {
    identity->settings = *settings;
    identity->settings.region = pt_settings_region(settings);
    pt_buffer text = {0};
    pt_buffer_puts(&text, scene_hash);
    pt_json_print_canonical(&text, camera);
    /* Two cameras may agree at `time`, yet differ during the shutter if only one is animated. */
    cJSON *keys = pt_camera_keys_to_json(camera_keys);
    if (settings->shutter > 0)
        pt_json_print_canonical(&text, keys);
    crypto_generichash(identity->digest, sizeof identity->digest,
                       (const unsigned char *)pt_buffer_text(&text), text.size, NULL, 0);
    bool done =
        pt_json_check(camera, err) && pt_json_check(keys, err) && pt_buffer_check(&text, err);
    cJSON_Delete(keys);
    pt_buffer_free(&text);
    return done;
}

bool pt_film_identity_of_checkpoint(pt_film_identity *identity, const pt_checkpoint *c,
                                    pt_error *err) {
    return identify(identity, pt_json_string(c->header, "hash", ""),
                    pt_json_get(c->header, "camera"), &c->provenance.camera_keys, &c->settings,
                    err);
}

bool pt_film_identity_of_frame(pt_film_identity *identity, const pt_frame *frame, pt_error *err) {
    cJSON *camera = pt_camera_to_stored_json(&frame->camera);
    bool done = identify(identity, frame->scene->scene->hash, camera,
                         &frame->provenance.camera_keys, &frame->settings, err);
    cJSON_Delete(camera);
    return done;
}

bool pt_film_identity_of_accumulation(pt_film_identity *identity, const pt_accumulation *a,
                                      pt_error *err) {
    pt_frame frame = {.scene = a->scene,
                      .camera = a->shot.camera,
                      .settings = a->settings,
                      .provenance = a->provenance};
    return pt_film_identity_of_frame(identity, &frame, err);
}

bool pt_film_identity_equal(const pt_film_identity *a, const pt_film_identity *b) {
    return memcmp(a->digest, b->digest, sizeof a->digest) == 0 &&
           pt_settings_same_samples(&a->settings, &b->settings);
}
