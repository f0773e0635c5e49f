# What `cmake --install` and the package hold. No file names its prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)

# plugins/CMakeLists.txt installs the plugins.
install(TARGETS wirebench roundtrip-1us DESTINATION bin)
install(DIRECTORY include/wirebench DESTINATION include)
install(DIRECTORY schema DESTINATION share/wirebench)
install(DIRECTORY docs examples DESTINATION share/doc/wirebench)
install(FILES README.md DESTINATION share/doc/wirebench)

add_library(transport INTERFACE)
target_include_directories(transport INTERFACE $<INSTALL_INTERFACE:include>)
install(TARGETS transport EXPORT wirebench-targets)
install(EXPORT wirebench-targets NAMESPACE wirebench:: DESTINATION lib/cmake/wirebench)
configure_file(cmake/templates/wirebench-config.cmake.in package/wirebench-config.cmake @ONLY)
write_basic_package_version_file(package/wirebench-config-version.cmake
                                 COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/package/wirebench-config.cmake
              ${PROJECT_BINARY_DIR}/package/wirebench-config-version.cmake
        DESTINATION lib/cmake/wirebench)
configure_file(cmake/templates/wirebench.pc.in package/wirebench.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/wirebench.pc DESTINATION lib/pkgconfig)

include(cmake/Manual.cmake)
include(cmake/Package.cmake)
