# The module that reads .vdb files, which the importer seeks in ../lib/photond beside the program.
# A portable wheel leaves it out, since OpenVDB's library alone has 57 MB.
if(NOT PHOTOND_OPENVDB OR PHOTOND_BUNDLE)
  return()
endif()
find_library(OPENVDB_LIBRARY openvdb)
find_library(TBB_LIBRARY tbb)
find_file(BOOST_HEADER boost/any.hpp) # OpenVDB's headers need Boost's, which Debian does not say.
if(NOT OPENVDB_LIBRARY OR NOT TBB_LIBRARY OR NOT BOOST_HEADER)
  message(STATUS "photond: libopenvdb-dev or libboost-dev is missing, so .vdb files will be refused")
  return()
endif()

add_library(pt_openvdb MODULE daemon/import/worker/volume/module/openvdb.cpp)
target_include_directories(pt_openvdb PRIVATE "${CMAKE_SOURCE_DIR}")
target_link_libraries(pt_openvdb PRIVATE "${OPENVDB_LIBRARY}" "${TBB_LIBRARY}")
# The library is not built with sanitizers, and they would only slow its templates' compilation.
target_compile_options(pt_openvdb PRIVATE -O1 -g0 -fno-sanitize=all -DNDEBUG)
target_compile_options(pt_openvdb PRIVATE -std=gnu++17) # For clang-tidy, whose default is older.
set_target_properties(pt_openvdb PROPERTIES
  PREFIX "" OUTPUT_NAME openvdb LIBRARY_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/lib/photond")
add_dependencies(photond pt_openvdb)
if(SKBUILD)
  install(TARGETS pt_openvdb DESTINATION photond/lib/photond COMPONENT wheel)
else()
  install(TARGETS pt_openvdb DESTINATION lib/photond)
endif()
