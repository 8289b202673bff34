# sealbus_page(TARGET FOLDER) builds the console's page into the target, along with the modules of D3 that it uses.
function(sealbus_page target folder)
  set(root ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${root} ${root}/*.html ${root}/*.css ${root}/*.js ${root}/*.svg)
  list(TRANSFORM files PREPEND ${root}/ OUTPUT_VARIABLE paths)

  # Each comes after those that it needs.
  foreach(module color dispatch ease timer selection interpolate transition drag zoom hierarchy)
    find_file(D3_${module} d3-${module}/dist/d3-${module}.min.js PATHS /usr/share/nodejs REQUIRED)
    list(APPEND library ${D3_${module}})
    # Its licence must go along with the program.
    install(FILES /usr/share/doc/node-d3-${module}/copyright DESTINATION share/doc/sealbus/licences RENAME d3-${module} OPTIONAL)
  endforeach()

  set(script ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
  add_custom_command(OUTPUT ${output} DEPENDS ${script} ${paths} ${library} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DROOT=${root} "-DFILES=${files}" "-DLIBRARY=${library}" -P ${script})
  target_sources(${target} PRIVATE ${output})
  # So that a change to the page compiles nothing else.
  set_source_files_properties(${output} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
