/* A frame's camera in the terms of OpenEXR's standard attributes. */
#include "daemon/commands/outputs_exr.h"

/* The map to OpenEXR's camera space, which is OpenCV's with Y up, as rows for points that are rows.
 */
static void world_to_camera(const pt_camera *camera, double rows[4][4]) {
    pt_transform t = pt_camera_extrinsics(camera);
    const pt_point columns[] = {t.x, t.y, t.z, t.origin};
    for (size_t i = 0; i < 4; i++)
        memcpy(rows[i], (double[]){columns[i].x, 0 - columns[i].y, columns[i].z, i == 3},
               sizeof rows[i]);
}

/* From camera space to NDC, where the display window runs from (0, 0) at its top left to (1, 1),
 * and z from 0 at the near plane to 1 at the far one. Without a near plane z starts just before the
 * lens, so that the matrix has an inverse. */
static void project(const pt_camera *camera, const pt_kernel_camera *lens, const double p[4],
                    float ndc[4]) {
    bool is_parallel = camera->projection == PT_ORTHOGRAPHIC;
    double w = is_parallel ? p[3] : p[2];
    double near = camera->near > 0 || is_parallel ? camera->near
                                                  : 0.01 * fminf(lens->focus_distance, lens->far);
    double depth_scale =
        camera->far > 0 ? (is_parallel ? 1 : camera->far) / (camera->far - near) : 1;
    ndc[0] = (float)(0.5 * w + (p[0] - lens->center_x * w) / (2 * lens->half_width));
    ndc[1] = (float)(0.5 * w - (p[1] - lens->center_y * w) / (2 * lens->half_height));
    ndc[2] = (float)((p[2] - near * p[3]) * depth_scale);
    ndc[3] = (float)w;
}

static void describe_lens(const pt_frame *frame, const pt_kernel_camera *lens,
                          pt_exr_header *header) {
    const double full_frame = 36, millimetres_in_a_unit = 1000;
    double given = pt_frame_sensor_width(frame), width = given > 0 ? given : full_frame;
    double focal_length = width / (2 * lens->half_width);
    header->focal_length = (float)focal_length;
    header->sensor_width = (float)width;
    header->sensor_height = (float)(2 * lens->half_height * focal_length);
    if (lens->lens_radius > 0) {
        header->f_stop =
            (float)(focal_length / millimetres_in_a_unit / (2 * frame->camera.aperture));
        header->focus_distance = lens->focus_distance;
    }
}

void pt_exr_describe_camera(const pt_frame *frame, pt_exr_header *header) {
    const pt_camera *camera = &frame->camera;
    pt_kernel_camera lens = pt_camera_lens(camera, camera->width, camera->height);
    double rows[4][4];
    world_to_camera(camera, rows);
    for (size_t i = 0; i < PT_COUNT(header->world_to_camera); i++)
        header->world_to_camera[i] = (float)rows[i / 4][i % 4];
    bool is_linear = lens.projection == PT_PERSPECTIVE || lens.projection == PT_ORTHOGRAPHIC;
    for (size_t i = 0; is_linear && i < 4; i++)
        project(camera, &lens, rows[i], &header->world_to_ndc[4 * i]);
    if (camera->projection == PT_PERSPECTIVE)
        describe_lens(frame, &lens, header);
    header->exposure_seconds = frame->settings.timed ? (float)frame->settings.shutter : 0;
}
