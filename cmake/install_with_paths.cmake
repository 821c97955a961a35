# Installs the files that name the prefix. It runs at install time, when --prefix is known.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
if(prefix STREQUAL "/usr" AND sysconfdir STREQUAL "etc")
  set(sysconfdir /etc)
endif()
foreach(folder bindir libdir includedir sysconfdir)
  get_filename_component(${folder} "${${folder}}" ABSOLUTE BASE_DIR "${prefix}")
endforeach()

configure_file("${source}/cmake/photon.pc.in" "${staging}/photon.pc" @ONLY)
configure_file("${source}/systemd/photond@.service.in" "${staging}/photond@.service" @ONLY)
# Times tell too little of whether a file that was just written is new.
file(REMOVE "$ENV{DESTDIR}${libdir}/pkgconfig/photon.pc" "$ENV{DESTDIR}${prefix}/lib/systemd/system/photond@.service")
file(INSTALL "${staging}/photon.pc" DESTINATION "${libdir}/pkgconfig")
file(INSTALL "${staging}/photond@.service" DESTINATION "${prefix}/lib/systemd/system")
file(REMOVE_RECURSE "${staging}")

if(NOT EXISTS "$ENV{DESTDIR}${sysconfdir}/photond/photond.conf")
  file(INSTALL "${source}/config/photond.conf" DESTINATION "${sysconfdir}/photond")
endif()
