/* Renders a ball on a running photond: photon_example ball.png [ADDRESS [TOKEN]] */
#include <photon.h>

#include <stdio.h>

static const char scene[] = "{\"scene\": \"example\", \"ttl\": 60, \"document\": {"
                            "  \"objects\": {\"ball\": {\"sphere\": {\"radius\": 1}}},"
                            "  \"environment\": \"auto\"}}";

static const char picture[] =
    "{\"scene\": \"example\", \"width\": 160, \"height\": 120, \"spp\": 16,"
    " \"progress\": true, \"encoding\": \"binary\"}";

static void print_event(void *stream, const char *method, const photon_message *event) {
    fprintf(stream, "%s %s\n", method, photon_message_json(event));
}

static photon_message *render(photon_client *client, photon_error *error) {
    photon_message *loaded = photon_call(client, "scene.load", scene, error);
    if (!loaded)
        return NULL;
    photon_message_free(loaded);
    photon_set_event_callback(client, print_event, stdout);
    return photon_call(client, "render", picture, error);
}

static bool save(const photon_message *frame, const char *path) {
    size_t size = 0;
    const void *bytes = photon_message_bytes(frame, &size);
    FILE *file = fopen(path, "wb");
    bool saved = file && fwrite(bytes, 1, size, file) == size;
    if (file && fclose(file) != 0)
        saved = false;
    if (saved)
        printf("saved %s\n", photon_message_json(frame));
    else
        perror(path);
    return saved;
}

int main(int argc, char **argv) {
    if (argc < 2 || argc > 4) {
        fputs("usage: photon_example FILE.png [ADDRESS [TOKEN]]\n", stderr);
        return 2;
    }
    photon_error error;
    photon_message *frame = NULL;
    photon_client *client = photon_connect(argc > 2 ? argv[2] : NULL, &error);
    if (client && (argc < 4 || photon_authenticate(client, argv[3], &error)))
        frame = render(client, &error);
    if (!frame)
        fprintf(stderr, "%s: %s\n", error.kind, error.message);
    bool saved = frame && save(frame, argv[1]);
    photon_message_free(frame);
    photon_close(client);
    return saved ? 0 : 1;
}
