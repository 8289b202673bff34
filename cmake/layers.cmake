# sealbus_layer(NAME DEPENDENCY...) builds the folder NAME as the library sealbus_NAME.
function(sealbus_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(sealbus_${name} STATIC ${sources})
  target_link_libraries(sealbus_${name} PUBLIC ${ARGN})
endfunction()
