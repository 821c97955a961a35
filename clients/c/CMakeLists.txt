add_library(photon STATIC bundle.c folders.c photon.c transport.c upload.c)
target_include_directories(photon PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(photon PRIVATE pt_protocol pt_base PkgConfig::libsodium)

add_executable(photonctl
  photonctl/blocks.c
  photonctl/call.c
  photonctl/extras.c
  photonctl/farm.c
  photonctl/film.c
  photonctl/frames.c
  photonctl/main.c
  photonctl/model.c
  photonctl/options.c
  photonctl/output.c
  photonctl/params.c
  photonctl/private_daemon.c
  photonctl/progress.c
  photonctl/render.c
  photonctl/saving.c
  photonctl/screen.c
  photonctl/session.c
  photonctl/status.c
  photonctl/sweep.c
  photonctl/terminal.c
  photonctl/upload.c
  photonctl/watch.c)
target_link_libraries(photonctl PRIVATE photon pt_protocol pt_base PkgConfig::libsodium PkgConfig::spng m)

# The example gets no include path but the library's, which shows that photon.h stands alone.
add_executable(photon_example example.c)
target_link_libraries(photon_example PRIVATE photon)
