find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

# The module holds only the client. A private broker is the `sealbus` program, which lies beside it.
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
pybind11_add_module(sealbus_python NO_EXTRAS ${sources})
target_link_libraries(sealbus_python PRIVATE sealbus_client)
target_compile_definitions(sealbus_python PRIVATE SEALBUS_VERSION="${PROJECT_VERSION}")
# Its copy of the SDK must not meet another library's symbols.
target_link_options(sealbus_python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(sealbus_python sealbus)

# With PYTHONPATH=build/python the package can be imported where it is built.
set(package ${PROJECT_BINARY_DIR}/python/sealbus)
set_target_properties(sealbus_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package}/bin)
file(CREATE_LINK ${PROJECT_BINARY_DIR}/sealbus ${package}/bin/sealbus SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS sealbus/*.py sealbus/*.pyi sealbus/py.typed)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

install(TARGETS sealbus_python LIBRARY DESTINATION sealbus COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS sealbus RUNTIME DESTINATION sealbus/bin COMPONENT python EXCLUDE_FROM_ALL)
