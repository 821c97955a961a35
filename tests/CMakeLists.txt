pkg_check_modules(cmocka QUIET IMPORTED_TARGET cmocka)
if(NOT cmocka_FOUND)
  message(STATUS "photond: cmocka is missing, so the tests are not built")
  return()
endif()

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE pt_scene pt_image PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
pt_use_curand(test_sampler)
target_link_libraries(test_upload_set PRIVATE pt_store)
target_link_libraries(test_fair_queue PRIVATE pt_scheduler)
if(PHOTOND_HAVE_CUDA)
  target_sources(test_device PRIVATE unit/layout_device.cu)
  add_library(fault_card MODULE system/support/fault_card.cu)
  set_target_properties(fault_card PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()

add_executable(photond_faulty system/support/fault_device.c)
target_link_libraries(photond_faulty PRIVATE pt_main)
target_link_options(photond_faulty PRIVATE -Wl,--wrap=pt_cpu_open)

add_executable(photond_hostile system/support/hostile_importer.c)
target_link_libraries(photond_hostile PRIVATE pt_main)
target_link_options(photond_hostile PRIVATE -Wl,--wrap=pt_import_answer)

add_executable(photond_gated system/support/gated_disk.c)
target_link_libraries(photond_gated PRIVATE pt_main)
target_link_options(photond_gated PRIVATE
  -Wl,--wrap=pt_checkpoint_draft_sync,--wrap=pt_checkpoint_draft_commit,--wrap=pt_sync_folder,--wrap=pt_checkpoint_merge)

add_library(fault_memory MODULE system/support/fault_memory.c)
# Its calls must be tail calls, or LeakSanitizer blames it for what the loader keeps.
target_compile_options(fault_memory PRIVATE -fno-sanitize=all -O2)
target_link_options(fault_memory PRIVATE -fno-sanitize=all)
set_target_properties(fault_memory PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

add_library(mock_driver MODULE system/support/mock_driver.c)
target_compile_options(mock_driver PRIVATE -fno-sanitize=all)
target_link_options(mock_driver PRIVATE -fno-sanitize=all)
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mock_driver")

add_executable(compare_traversal bench/compare_traversal.c)
target_link_libraries(compare_traversal PRIVATE pt_scene)

add_subdirectory(fuzz)
