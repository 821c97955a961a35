/* A CUDA device after a kernel has faulted. This is a program of its own, since no other test could
 * use the card afterwards. */
#include "tests/unit/devices.h"

TEST(a_card_that_has_faulted_is_known_to_be_lost_and_still_closes) {
    pt_device *device = open_device("cuda");
    pt_ray ray = {.distance = 1, .direction = {0, 0, 1}};
    assert_false(pt_device_trace(device, &(pt_kernel_scene){0}, &ray, &(pt_hit){0}, 1, &err));
    assert_int_equal(err.kind, PT_E_DEVICE);
    assert_true(pt_device_is_lost(device));
    pt_device_close(device);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_card_that_has_faulted_is_known_to_be_lost_and_still_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
