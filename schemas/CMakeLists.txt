set(schemas alerts.fbs envelope.fbs profiles.fbs protocol.fbs log.fbs views.fbs)
list(TRANSFORM schemas REPLACE "(.+)\\.fbs" "${CMAKE_CURRENT_BINARY_DIR}/\\1_generated.h" OUTPUT_VARIABLE headers)

add_custom_command(
  OUTPUT ${headers}
  COMMAND ${FLATC} --cpp --scoped-enums --gen-object-api -o ${CMAKE_CURRENT_BINARY_DIR} ${schemas}
  DEPENDS ${schemas}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(sealbus_schemas INTERFACE ${headers})
target_include_directories(sealbus_schemas SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
