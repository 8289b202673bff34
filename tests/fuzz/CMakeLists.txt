# The MCP layer is large, and only its framing is fuzzed.
set(framing ${PROJECT_SOURCE_DIR}/src/mcp/protocol/lines.cpp ${PROJECT_SOURCE_DIR}/src/mcp/protocol/rpc.cpp)
file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
add_library(fuzz_targets OBJECT ${targets} ${framing})
target_compile_definitions(fuzz_targets PRIVATE SEALBUS_VERSION="${PROJECT_VERSION}")
target_include_directories(fuzz_targets PUBLIC ..)
target_link_libraries(fuzz_targets PUBLIC sealbus_client sealbus_policy)

# Every build tries the targets on their seeds, so that they stay in step with the product.
add_executable(test_fuzz seeds_test.cpp)
target_link_libraries(test_fuzz PRIVATE test_main fuzz_targets)
add_test(NAME fuzz COMMAND test_fuzz)

# Only tools/fuzz builds this, with Clang.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_targets)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

set_target_properties(test_fuzz fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
