add_library(test_ledger STATIC ledger.cpp)
add_library(failing_disk MODULE shim.cpp)
target_link_libraries(failing_disk PRIVATE test_ledger)
set_target_properties(failing_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

target_link_libraries(test_faults PRIVATE test_ledger)
add_dependencies(test_faults failing_disk sealbus)
