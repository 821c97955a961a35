# What `cmake --install` puts in place, and the Debian package of the same.
include(GNUInstallDirs)

# The installed library is a shared one, which hides all names but its own.
set_target_properties(photon pt_protocol pt_base PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(pt_base PRIVATE -fno-semantic-interposition)
target_compile_options(pt_protocol PRIVATE -fno-semantic-interposition)
add_library(photon_shared SHARED $<TARGET_OBJECTS:photon>)
target_link_libraries(photon_shared PRIVATE $<TARGET_PROPERTY:photon,LINK_LIBRARIES>)
target_link_options(photon_shared PRIVATE "LINKER:--version-script=${CMAKE_SOURCE_DIR}/cmake/photon.map")
set_target_properties(photon_shared PROPERTIES
  OUTPUT_NAME photon VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE C)

# All that is installed, without the tests.
add_custom_target(product DEPENDS photond photonctl photon_shared)

# A man page is its file in man/, filled in from its program's --help.
function(pt_man_page name section program)
  set(page "${CMAKE_BINARY_DIR}/${name}.${section}")
  add_custom_command(
    OUTPUT "${page}"
    COMMAND ${program} --help > "${page}.help"
    COMMAND awk -v version=${PROJECT_VERSION} -f man/fill.awk "${page}.help" man/${name}.${section} > "${page}"
    DEPENDS ${program} man/fill.awk man/${name}.${section}
    WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
    VERBATIM)
  add_custom_target(man_${name} ALL DEPENDS "${page}")
  add_dependencies(product man_${name})
  install(FILES "${page}" DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()
pt_man_page(photond 1 photond)
pt_man_page(photond.conf 5 photond)
pt_man_page(photonctl 1 photonctl)

install(TARGETS photond photonctl photon_shared)
install(FILES clients/c/photon.h TYPE INCLUDE)
install(DIRECTORY systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN *.socket PATTERN cpu.conf)
install(FILES systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME photond.conf)
install(FILES systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME photond.conf)
install(DIRECTORY scenes clients/farm DESTINATION ${CMAKE_INSTALL_DATADIR}/photond USE_SOURCE_PERMISSIONS)
install(FILES README.md LICENSE TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs config TYPE DOC)
install(CODE "
  set(source [[${CMAKE_SOURCE_DIR}]])
  set(staging [[${CMAKE_BINARY_DIR}/staging]])
  set(version [[${PROJECT_VERSION}]])
  set(bindir [[${CMAKE_INSTALL_BINDIR}]])
  set(libdir [[${CMAKE_INSTALL_LIBDIR}]])
  set(includedir [[${CMAKE_INSTALL_INCLUDEDIR}]])
  set(sysconfdir [[${CMAKE_INSTALL_SYSCONFDIR}]])")
install(SCRIPT cmake/install_with_paths.cmake)

set(CPACK_GENERATOR DEB)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The photond authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "progressive path tracer that runs as a daemon")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "photond keeps scenes in memory and takes JSON requests on Unix and TCP sockets\nand over HTTP. This package has the daemon, its systemd units, the command\nphotonctl and the C library.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The first two are loaded at run time, and the others make the user and its folder.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "libwebsockets-evlib-uv, libassimp${assimp_major}, systemd-standalone-sysusers | systemd-sysusers, systemd-standalone-tmpfiles | systemd-tmpfiles")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${CMAKE_SOURCE_DIR}/cmake/debian/*")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
