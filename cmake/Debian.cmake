# Run by CPack on the staged files: Debian's places for them, and the package's relations.

cmake_minimum_required(VERSION 3.19)
set(usr ${CPACK_TEMPORARY_DIRECTORY}/usr)
if(NOT EXISTS ${usr}/share/man)
  message(FATAL_ERROR "The package needs its manual pages: install python3 and cmark-gfm, and rebuild")
endif()
file(GLOB pages ${usr}/share/man/man1/*.1)
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${usr}/share/zsh/site-functions ${usr}/share/zsh/vendor-completions)
# Folders are made under the packager's umask.
execute_process(COMMAND chmod -R u=rwX,go=rX ${usr} COMMAND_ERROR_IS_FATAL ANY)

# Debian has no zenoh-c to recommend, and this plugin looks for it in the packager's folders.
file(REMOVE ${usr}/${CPACK_WB_PLUGIN_DIR}/zenoh.so)

# CPack's own scan would make the core depend on every vendor's library. Here the programs give
# Depends, and the plugins only Recommends.
file(GLOB programs ${usr}/bin/*)
file(GLOB plugins ${usr}/${CPACK_WB_PLUGIN_DIR}/*.so)
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN) # shows dpkg-shlibdeps the package's root
execute_process(COMMAND dpkg-shlibdeps -O -dDepends ${programs} -dRecommends ${plugins}
                WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY}
                OUTPUT_VARIABLE relations COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)
if(relations MATCHES "shlibs:Depends=([^\n]*)")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "${CMAKE_MATCH_1}")
endif()
if(relations MATCHES "shlibs:Recommends=([^\n]*)")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "${CMAKE_MATCH_1}")
endif()
# That plugin also starts a daemon, iox-roudi.
if(plugins MATCHES "iceoryx\\.so")
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", iceoryx")
endif()
# apt installs what is recommended, and a broker's package starts a daemon, so these are suggested.
if(plugins MATCHES "(mqtt|nats)\\.so")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "mosquitto, nats-server")
endif()
