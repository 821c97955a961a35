find_program(PYTHON python3)
if(NOT PYTHON)
  message(STATUS "photond: python3 is missing, so the property tests are not built")
  return()
endif()

set(seeds "${CMAKE_CURRENT_BINARY_DIR}/seeds")
file(GLOB scripts CONFIGURE_DEPENDS *.py)
add_custom_command(
  OUTPUT seeds/words/schemas
  COMMAND "${PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/make_seeds.py" "${seeds}"
  DEPENDS ${scripts} "${CMAKE_SOURCE_DIR}/protocol/commands.json" "${CMAKE_SOURCE_DIR}/protocol/document.json")

add_library(pt_fuzz OBJECT checkpoints.c documents.c files.c framing.c mutate.c parsers.c requests.c scenes.c
  service.c world.c seeds/words/schemas)
target_compile_definitions(pt_fuzz PRIVATE FUZZ_SEEDS="${seeds}")
target_link_libraries(pt_fuzz PUBLIC pt_net)
target_link_options(pt_fuzz PUBLIC -Wl,--build-id,--wrap=pt_import,--wrap=pt_alloc,--wrap=pt_arena_alloc,--wrap=pt_decode_exr)

add_executable(test_properties test_properties.c)
target_link_libraries(test_properties PRIVATE pt_fuzz PkgConfig::cmocka)
add_test(NAME test_properties COMMAND test_properties)

# Without libFuzzer it is only an object, which the linter can then find.
add_library(pt_fuzzer OBJECT EXCLUDE_FROM_ALL fuzzer.c)
target_link_libraries(pt_fuzzer PRIVATE pt_fuzz)
if(PHOTOND_FUZZ)
  # The kernels are checked by the sanitizers, but do not steer the fuzzer.
  foreach(library base protocol import scene store scheduler registry checkpoint commands net)
    target_compile_options(pt_${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE pt_fuzzer pt_fuzz -fsanitize=fuzzer)
endif()
