# The program, and the SDK as one shared library, so that a project that uses it has no dependency to find.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

add_library(sealbus_shared SHARED $<TARGET_OBJECTS:sealbus_client> $<TARGET_OBJECTS:sealbus_base>)
target_link_libraries(sealbus_shared PRIVATE sealbus_client)
target_link_options(sealbus_shared PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
target_include_directories(sealbus_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(sealbus_shared INTERFACE cxx_std_20)
# The SDK's structs grow from one minor version to the next, so source stays compatible and binaries do not.
set_target_properties(sealbus_shared PROPERTIES OUTPUT_NAME sealbus EXPORT_NAME sealbus VERSION ${PROJECT_VERSION}
                                                SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

install(TARGETS sealbus)
install(TARGETS sealbus_shared EXPORT sealbus)
install(DIRECTORY include/sealbus TYPE INCLUDE)
install(DIRECTORY docs schemas examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)

set(package_files ${CMAKE_INSTALL_LIBDIR}/cmake/sealbus)
install(EXPORT sealbus NAMESPACE sealbus:: FILE sealbusConfig.cmake DESTINATION ${package_files})
write_basic_package_version_file(sealbusConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/sealbusConfigVersion.cmake DESTINATION ${package_files})
