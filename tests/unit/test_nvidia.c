/* Why CUDA cannot be used: finding a card on the PCI bus, and the cause and cure for each state. */
#include "testing.h"

#include "base/memory.h"
#include "gpu/nvidia.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_line(const char *device, const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.200s/%s", device, name);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fprintf(file, "%s\n", text);
    fclose(file);
}

/* Adds a device to the bus, and surveys the bus. */
static pt_nvidia_survey plug_in(const char *bus, const char *vendor, const char *class,
                                const char *driver) {
    char device[128], link[PATH_MAX];
    snprintf(device, sizeof device, "%s/XXXXXX", bus);
    assert_non_null(mkdtemp(device));
    write_line(device, "vendor", vendor);
    write_line(device, "class", class);
    snprintf(link, sizeof link, "%s/driver", device);
    assert_true(!driver || symlink(driver, link) == 0);
    pt_nvidia_survey survey = {0};
    pt_nvidia_survey_bus(&survey, bus);
    return survey;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at) {
    (void)status, (void)type, (void)at;
    return remove(path);
}

static void only_nvidias_display_controllers_are_cards(void **state) {
    (void)state;
    char bus[] = "/tmp/photond-pci-XXXXXX";
    assert_non_null(mkdtemp(bus));
    assert_false(plug_in(bus, "0x8086", "0x030000", "../drivers/i915").has_card);
    assert_false(plug_in(bus, "0x10de", "0x040300", "../drivers/snd_hda_intel").has_card);
    pt_nvidia_survey survey = plug_in(bus, "0x10de", "0x030200", NULL);
    assert_true(survey.has_card);
    assert_string_equal(survey.kernel_driver, "");
    assert_string_equal(plug_in(bus, "0x10de", "0x030000", "../drivers/nouveau").kernel_driver,
                        "nouveau");
    assert_string_equal(plug_in(bus, "0x10de", "0x030200", "../drivers/nvidia").kernel_driver,
                        "nvidia");
    nftw(bus, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void a_machine_with_no_card_and_at_most_a_stub_has_nothing_to_use(void **state) {
    (void)state;
    assert_false(pt_nvidia_is_present(&(pt_nvidia_survey){.visible = "0"}));
    assert_false(pt_nvidia_is_present(&(pt_nvidia_survey){.has_library = true, .init_status = 34}));
}

#define CARD .has_card = true, .kernel_driver = "nvidia", .build_major = 12
#define DRIVER .has_library = true, .driver_version = 12020

static void each_state_has_its_cause_and_its_cure(void **state) {
    (void)state;
    static const struct {
        pt_nvidia_survey survey;
        const char *cause, *cure;
        pt_error_kind kind;
    } cases[] = {
        {{.has_card = true}, "built without CUDA", "nvcc"},
        {{.has_card = true, .build_major = 12}, "has no driver", "525"},
        {{.has_card = true, .kernel_driver = "nouveau", .build_major = 13}, "nouveau", "580"},
        {{.has_card = true, .build_major = 12, DRIVER, .init_status = 100},
         "kernel module",
         "modprobe"},
        {{CARD}, "libcuda.so.1 is missing", "libcuda1"},
        {{CARD, .has_library = true, .init_status = 34}, "stub", "LD_LIBRARY_PATH"},
        {{DRIVER, .build_major = 13}, "for CUDA 12.2", "580 or later, or a photond built"},
        {{DRIVER, .build_major = 12, .init_status = 100}, "finds no card", "nvidia-smi"},
        {{CARD, DRIVER, .init_status = 100}, "cannot reach the card", "--gpus all"},
        {{CARD, DRIVER, .init_status = 100, .visible = "-1"}, "DEVICES=\"-1\"", "Unset"},
        {{CARD, DRIVER, .init_status = 101, .visible = "0,0"}, "DEVICES=\"0,0\"", "Unset"},
        {{CARD, DRIVER, .init_status = 802}, "not ready", "fabricmanager"},
        {{CARD, DRIVER, .init_status = 803}, "different versions", "Reboot"},
        {{CARD, DRIVER, .compute_capability = 61}, "6.1", "7.5"},
        {{CARD, DRIVER, .compute_capability = 90}, "no free memory", "End", PT_E_OUT_OF_MEMORY},
        {{CARD, DRIVER, .compute_capability = 90}, "what CUDA said", "nvidia-smi"},
    };
    for (size_t i = 0; i < PT_COUNT(cases); i++) {
        pt_error err = {.kind = cases[i].kind, .message = "what CUDA said"};
        assert_true(pt_nvidia_is_present(&cases[i].survey));
        pt_nvidia_explain(&cases[i].survey, &err);
        assert_int_equal(err.kind, PT_E_DEVICE);
        if (!strstr(err.message, cases[i].cause) || !strstr(err.message, cases[i].cure))
            fail_msg("case %zu: %s", i, err.message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_nvidias_display_controllers_are_cards),
        cmocka_unit_test(a_machine_with_no_card_and_at_most_a_stub_has_nothing_to_use),
        cmocka_unit_test(each_state_has_its_cause_and_its_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
