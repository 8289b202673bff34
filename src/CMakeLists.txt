# The architecture, bottom up: a layer uses only the layers that it names.
sealbus_layer(base fmt::fmt simdjson::simdjson)
target_include_directories(sealbus_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})

sealbus_layer(arguments sealbus_base nlohmann_json::nlohmann_json)
sealbus_layer(policy sealbus_arguments tomlplusplus::tomlplusplus PkgConfig::re2 PkgConfig::curl)
sealbus_layer(identity sealbus_base PkgConfig::sodium tomlplusplus::tomlplusplus)
sealbus_layer(wire sealbus_identity sealbus_schemas)
sealbus_layer(state sealbus_wire)
sealbus_layer(store sealbus_state ${ROCKSDB} PkgConfig::xxhash Threads::Threads)
sealbus_layer(detect sealbus_policy sealbus_schemas)
sealbus_layer(lineage sealbus_state sealbus_policy PkgConfig::idn2)
sealbus_layer(core sealbus_detect sealbus_lineage nlohmann_json::nlohmann_json)
sealbus_layer(audit sealbus_core sealbus_store)
sealbus_layer(transport sealbus_wire PkgConfig::zmq Threads::Threads)
sealbus_layer(monitor sealbus_core spdlog::spdlog)
sealbus_layer(broker sealbus_monitor sealbus_audit sealbus_transport spdlog::spdlog)
sealbus_layer(client sealbus_transport sealbus_arguments nlohmann_json::nlohmann_json)
sealbus_layer(admin sealbus_broker sealbus_client)
sealbus_layer(recovery sealbus_admin)
sealbus_layer(demo sealbus_admin)
sealbus_layer(mcp sealbus_client sealbus_policy spdlog::spdlog)
set_source_files_properties(mcp/protocol/rpc.cpp PROPERTIES COMPILE_DEFINITIONS SEALBUS_VERSION="${PROJECT_VERSION}")
sealbus_layer(http sealbus_base Boost::headers Threads::Threads)

# What an agent links: it sees the public headers and nothing else.
add_library(sealbus_sdk INTERFACE)
target_include_directories(sealbus_sdk INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(sealbus_sdk INTERFACE cxx_std_20)
target_link_libraries(sealbus_sdk INTERFACE $<LINK_ONLY:sealbus_client>)
add_library(sealbus::sealbus ALIAS sealbus_sdk)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(sealbus ${cli_sources})
target_link_libraries(sealbus PRIVATE sealbus_demo sealbus_mcp sealbus_http sealbus_recovery CLI11::CLI11)
set_target_properties(sealbus PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Optimising CLI11 takes the compiler longer than it could ever save.
set_source_files_properties(cli/menu.cpp PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS SEALBUS_VERSION="${PROJECT_VERSION}")
