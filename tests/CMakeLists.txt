find_package(doctest REQUIRED)

# Tests spend their time in the product, so optimising them would only slow the build.
add_compile_options(-O0)
add_compile_definitions(DOCTEST_CONFIG_SUPER_FAST_ASSERTS SEALBUS_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                        SEALBUS_BUILD_DIR="${PROJECT_BINARY_DIR}")

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC doctest::doctest)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# sealbus_suite(NAME DEPENDENCY...) builds the folder NAME as the program test_NAME.
function(sealbus_suite name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE test_main ${ARGN})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC doctest::doctest sealbus_admin)
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

sealbus_suite(policy sealbus_policy)
sealbus_suite(wire test_support)
sealbus_suite(http test_support sealbus_http)
sealbus_suite(bus test_support)
sealbus_suite(limits test_support)
target_sources(test_limits PRIVATE bus/raw.cpp)
sealbus_suite(gate test_support)
sealbus_suite(detect test_support)
sealbus_suite(recall test_support)
target_sources(test_recall PRIVATE gate/support.cpp)
sealbus_suite(audit test_support)
sealbus_suite(log test_support)
target_sources(test_log PRIVATE cli/shell.cpp)
add_dependencies(test_log sealbus)
sealbus_suite(faults test_support sealbus_recovery)
add_subdirectory(faults/disk)
add_subdirectory(postgres)
sealbus_suite(cluster test_support test_postgres sealbus_recovery)
target_sources(test_cluster PRIVATE faults/load.cpp)
add_dependencies(test_cluster sealbus)
sealbus_suite(keys test_support)
target_sources(test_keys PRIVATE bus/raw.cpp cli/shell.cpp)
add_dependencies(test_keys sealbus)
sealbus_suite(cli test_support)
sealbus_suite(scenarios test_support sealbus_demo)

if(SEALBUS_PYTHON)
  add_test(NAME python COMMAND ${PROJECT_SOURCE_DIR}/tools/python-env pytest -q WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(python PROPERTIES TIMEOUT 900)
endif()

foreach(suite bus audit cli scenarios)
  add_dependencies(test_${suite} sealbus)
endforeach()
add_dependencies(test_cli example_publisher example_subscriber example_executor example_screener)

# These drive the program with MCP's own clients and servers, which tools/test installs.
file(GLOB mcp_tests CONFIGURE_DEPENDS mcp/*.test.js)
add_test(NAME mcp COMMAND node --test ${mcp_tests})
set_tests_properties(mcp PROPERTIES TIMEOUT 600 ENVIRONMENT SEALBUS_PROGRAM=$<TARGET_FILE:sealbus>)

# These drive the console, with Chromium among others.
file(GLOB console_tests CONFIGURE_DEPENDS console/*.test.js)
add_test(NAME console COMMAND node --test ${console_tests})
set_tests_properties(console PROPERTIES TIMEOUT 600 ENVIRONMENT SEALBUS_PROGRAM=$<TARGET_FILE:sealbus>)

# Unlike the other tests, the simulated fleet is optimised: it has millions of deeds to make up.
set_source_files_properties(detect/workforce.cpp detect/week.cpp PROPERTIES COMPILE_OPTIONS "$<$<CONFIG:Release,RelWithDebInfo>:-O2>")

sealbus_suite(simulation sealbus_core)
file(GLOB model_sources CONFIGURE_DEPENDS simulation/model/*.cpp)
target_sources(test_simulation PRIVATE ${model_sources})
target_compile_options(test_simulation PRIVATE "$<$<CONFIG:Release,RelWithDebInfo>:-O1>")
set_target_properties(test_simulation PROPERTIES UNITY_BUILD ${SEALBUS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(fuzz)
