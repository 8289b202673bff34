# The architecture, bottom up: a layer uses only the layers that it names.
sealbus_layer(base fmt::fmt simdjson::simdjson)
target_include_directories(sealbus_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})

sealbus_layer(arguments sealbus_base nlohmann_json::nlohmann_json)
sealbus_layer(policy sealbus_arguments tomlplusplus::tomlplusplus PkgConfig::re2 PkgConfig::curl)
