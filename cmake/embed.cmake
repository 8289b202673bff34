# Run as a script. Writes to OUTPUT the definition of console::assets(): each of FILES, which are relative to ROOT, and
# the scripts in LIBRARY joined as /d3.js.
function(add_asset path)
  set(bytes "")
  foreach(file ${ARGN})
    file(READ ${file} hex HEX)
    string(APPEND bytes ${hex} 0a)
  endforeach()
  string(REGEX REPLACE ".." "\\\\x\\0" escaped ${bytes})
  set(entries "${entries}      {\"/${path}\", \"${escaped}\"},\n" PARENT_SCOPE)
endfunction()

foreach(file ${FILES})
  add_asset(${file} ${ROOT}/${file})
endforeach()
add_asset(d3.js ${LIBRARY})

file(WRITE ${OUTPUT} "#include \"console/assets.hpp\"

const std::map<std::string_view, std::string_view>& sealbus::console::assets() {
  static const std::map<std::string_view, std::string_view> files = {
${entries}  };
  return files;
}
")
