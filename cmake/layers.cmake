# Compiling each layer as one unit is about four times faster, because its headers are read once. The price is that
# two files of a layer cannot define the same name, even in their unnamed namespaces: if they do, rename one.
option(SEALBUS_UNITY "Compile each layer as one translation unit" ON)

# sealbus_layer(NAME DEPENDENCY...) builds the folder NAME as the library sealbus_NAME.
function(sealbus_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(sealbus_${name} STATIC ${sources})
  target_link_libraries(sealbus_${name} PUBLIC ${ARGN})
  set_target_properties(sealbus_${name} PROPERTIES UNITY_BUILD ${SEALBUS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # In such a unit, g++ takes every source file for a header.
  target_compile_options(sealbus_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
