cmake_minimum_required(VERSION 3.25)
file(STRINGS protocol/catalog.h version REGEX "define PT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(photond VERSION ${version} LANGUAGES C CXX)

option(PHOTOND_CUDA "Build the CUDA back end if the toolkit is there; REQUIRED fails without it" ON)
set(PHOTOND_WHY_NO_CUDA "" CACHE STRING "Set by ./dev to build for the CPU, and give this as the reason")
option(PHOTOND_BUNDLE "Build a wheel that auditwheel will make portable" OFF)
option(PHOTOND_OPENVDB "Read .vdb files, if OpenVDB is there" ON)
option(PHOTOND_TESTS "Build the tests and benchmarks" ON)
option(PHOTOND_WERROR "Make warnings errors" OFF)
option(PHOTOND_FUZZ "Build the fuzzer, with clang's libFuzzer" OFF)
set(PHOTOND_SANITIZE "" CACHE STRING "For -fsanitize, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/bin")

# Contraction is off because watertight triangles need it, and so that inlining never changes a bit.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wstrict-prototypes;-Wno-missing-field-initializers;-ffp-contract=off;-fno-math-errno>")
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>")
if(PHOTOND_WERROR)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
if(PHOTOND_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=${PHOTOND_SANITIZE};-fno-sanitize-recover=all;-fno-omit-frame-pointer;-O1;-g1;-UNDEBUG>")
  add_link_options("-fsanitize=${PHOTOND_SANITIZE}")
endif()
if(PHOTOND_FUZZ)
  add_compile_definitions(__SANITIZE_ADDRESS__) # As gcc does.
  add_compile_options(-fno-sanitize=pointer-overflow) # clang's also refuses NULL + 0, the end of an empty array.
endif()

if(PHOTOND_BUNDLE AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-include${CMAKE_SOURCE_DIR}/cmake/glibc_2_34.h>")
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
foreach(package libuv libcjson inih libsodium spng libturbojpeg libdeflate zlib libwebp OpenEXR libwebsockets libzstd
                openssl libsystemd libutf8proc libjpeg libtiff-4 libseccomp libmurmurhash)
  pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET ${package})
endforeach()
# Debian 13's draco.pc has relative paths, which CMake refuses.
find_library(DRACO_LIBRARY draco REQUIRED)
find_library(EMBREE_LIBRARY NAMES embree4 embree3 REQUIRED)
find_library(MESHOPT_LIBRARY meshoptimizer REQUIRED)
# Without this check, a build that lacks a header library would fail only after minutes.
foreach(header stb/stb_image.h nanovdb/PNanoVDB.h)
  find_file(path_of_${header} ${header} REQUIRED)
endforeach()

# A static library of all the C files, and C++ shims, in the given folders.
function(pt_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LINKS")
  list(TRANSFORM arg_FOLDERS APPEND "/*.c*")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
endfunction()

pt_library(pt_base FOLDERS base LINKS Threads::Threads m)
target_include_directories(pt_base PUBLIC "${CMAKE_SOURCE_DIR}")
target_compile_definitions(pt_base PUBLIC $<$<COMPILE_LANGUAGE:C,CXX>:_GNU_SOURCE>)

pt_library(pt_protocol FOLDERS protocol LINKS pt_base PkgConfig::libcjson)
# The C client needs only std::to_chars of the C++ library, so it does not depend on the shared one.
target_link_options(pt_protocol INTERFACE
  $<$<IN_LIST:$<TARGET_PROPERTY:NAME>,photon$<SEMICOLON>photonctl>:-static-libstdc++>)
foreach(name commands document)
  add_custom_command(
    OUTPUT ${name}_json.c
    COMMAND ${CMAKE_COMMAND} -DNAME=pt_${name}_json "-DINPUT=${CMAKE_SOURCE_DIR}/protocol/${name}.json"
            -DOUTPUT=${name}_json.c -P "${CMAKE_SOURCE_DIR}/cmake/embed.cmake"
    DEPENDS protocol/${name}.json cmake/embed.cmake)
  target_sources(pt_protocol PRIVATE "${CMAKE_BINARY_DIR}/${name}_json.c")
endforeach()

include(cmake/gpu.cmake)

file(GLOB formats RELATIVE "${CMAKE_SOURCE_DIR}" daemon/import/worker/*)
list(FILTER formats EXCLUDE REGEX "\\.")
pt_library(pt_import FOLDERS daemon/import daemon/import/worker ${formats}
  LINKS pt_protocol PkgConfig::libsodium PkgConfig::libutf8proc PkgConfig::spng PkgConfig::libjpeg PkgConfig::libtiff-4
  PkgConfig::libseccomp
  PkgConfig::libwebp PkgConfig::OpenEXR PkgConfig::zlib "${DRACO_LIBRARY}" "${MESHOPT_LIBRARY}" ${CMAKE_DL_LIBS})
# The importer loads assimp when a file needs it, in the major version that the headers are of.
pkg_check_modules(assimp REQUIRED QUIET assimp)
string(REGEX MATCH "^[0-9]+" assimp_major "${assimp_VERSION}")
set(assimp_library libassimp.so.${assimp_major})
set_source_files_properties(daemon/import/worker/assimp/library.c PROPERTIES COMPILE_DEFINITIONS
  PT_ASSIMP_LIBRARY="${assimp_library}")
# Without OpenSubdiv, a USD stage's subdivision surfaces are shown as their cages, with a warning.
find_library(OPENSUBDIV_LIBRARY osdCPU)
if(OPENSUBDIV_LIBRARY)
  target_compile_definitions(pt_import PRIVATE PT_HAS_OPENSUBDIV)
  target_link_libraries(pt_import PUBLIC "${OPENSUBDIV_LIBRARY}")
endif()
pt_library(pt_image FOLDERS daemon/image LINKS pt_base PkgConfig::libturbojpeg PkgConfig::libdeflate PkgConfig::zlib PkgConfig::OpenEXR
  PkgConfig::libmurmurhash)
# stb's headers hold functions that are never called.
set_source_files_properties(daemon/image/stb.c PROPERTIES COMPILE_OPTIONS -Wno-unused-function)
pt_library(pt_scene FOLDERS daemon/scene daemon/scene/json daemon/scene/sync LINKS pt_import pt_gpu)
pt_library(pt_store FOLDERS daemon/store LINKS pt_protocol PkgConfig::libuv PkgConfig::libsodium PkgConfig::libzstd)
pt_library(pt_scheduler FOLDERS daemon/scheduler LINKS pt_store pt_scene PkgConfig::libuv)
pt_library(pt_registry FOLDERS daemon/registry LINKS pt_scheduler)
pt_library(pt_checkpoint FOLDERS daemon/checkpoint LINKS pt_registry)
pt_library(pt_commands FOLDERS daemon/commands LINKS pt_checkpoint pt_image)
pt_library(pt_net FOLDERS daemon/net LINKS pt_commands PkgConfig::libwebsockets PkgConfig::openssl
  PkgConfig::libsystemd ${CMAKE_DL_LIBS})
set(web "${CMAKE_SOURCE_DIR}/clients/web")
file(GLOB_RECURSE web_names CONFIGURE_DEPENDS RELATIVE "${web}" "${web}/*")
list(FILTER web_names EXCLUDE REGEX "(^|/)\\.")
list(TRANSFORM web_names PREPEND "${web}/" OUTPUT_VARIABLE web_files)
add_custom_command(
  OUTPUT web_files.c
  COMMAND ${CMAKE_COMMAND} "-DFOLDER=${web}" "-DNAMES=${web_names}" -DOUTPUT=web_files.c
          -P "${CMAKE_SOURCE_DIR}/cmake/embed_folder.cmake"
  DEPENDS ${web_files} cmake/embed_folder.cmake
  VERBATIM)
target_sources(pt_net PRIVATE "${CMAKE_BINARY_DIR}/web_files.c")

add_library(pt_main OBJECT daemon/main.c daemon/service/config.c daemon/service/systemd.c
  daemon/service/reload.c daemon/service/trim.c daemon/service/check.c)
target_link_libraries(pt_main PUBLIC pt_net PkgConfig::inih)
target_link_options(pt_main INTERFACE -Wl,--build-id) # Checkpoints name their build by it.
add_executable(photond)
target_link_libraries(photond PRIVATE pt_main)

include(cmake/openvdb.cmake)
add_subdirectory(clients/c)
if(SKBUILD)
  include(cmake/wheel.cmake)
else()
  include(cmake/install.cmake)
endif()
if(PHOTOND_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
