# The benchmark uses it too. Debian keeps the server's programs off the PATH, in a folder for each version.
execute_process(COMMAND pg_config --bindir OUTPUT_VARIABLE postgres_programs OUTPUT_STRIP_TRAILING_WHITESPACE)
add_library(test_postgres STATIC postgres.cpp)
target_compile_definitions(test_postgres PRIVATE SEALBUS_POSTGRES_PROGRAMS="${postgres_programs}")
target_include_directories(test_postgres PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(test_postgres PRIVATE sealbus_identity PkgConfig::pq)
