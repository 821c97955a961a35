# What the Python package's wheel gets from this build: the install component "wheel".
install(TARGETS photond photonctl DESTINATION photond/bin COMPONENT wheel)
install(FILES clients/python/_photond_commands.py DESTINATION . COMPONENT wheel)
install(DIRECTORY scenes clients/farm config DESTINATION "${SKBUILD_DATA_DIR}/share/photond"
  USE_SOURCE_PERMISSIONS COMPONENT wheel)

if(PHOTOND_BUNDLE)
  # auditwheel bundles only the libraries that are linked. These two are loaded by dlopen, so they
  # are put in auditwheel's folder here, and auditwheel then adds what they link.
  foreach(name ${assimp_library} libwebsockets-evlib_uv.so)
    find_file(path_of_${name} ${name} HINTS ${assimp_LIBDIR} ${libwebsockets_LIBDIR} REQUIRED)
    file(REAL_PATH "${path_of_${name}}" path)
    install(FILES "${path}" DESTINATION photond.libs RENAME ${name} COMPONENT wheel)
  endforeach()
endif()
