# Only the benchmark needs the peers' clients. Watching their headers configures again when they are installed.
file(GLOB peer_headers CONFIGURE_DEPENDS /usr/include/hiredis/hiredis.h /usr/include/nats/nats.h)
list(LENGTH peer_headers peers_found)
if(peers_found LESS 2)
  return()
endif()
pkg_check_modules(peers REQUIRED IMPORTED_TARGET hiredis libnats)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(sealbus-bench ${sources})
set_source_files_properties(workloads/python.cpp PROPERTIES COMPILE_DEFINITIONS
                            SEALBUS_PYTHON_AGENTS="${CMAKE_CURRENT_SOURCE_DIR}/workloads/agents.py")
set_target_properties(sealbus-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(sealbus-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(sealbus-bench PRIVATE sealbus_admin sealbus_mcp test_postgres CLI11::CLI11 PkgConfig::peers)
