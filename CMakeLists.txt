cmake_minimum_required(VERSION 3.25)
project(sealbus VERSION 0.2.0 DESCRIPTION "A signed message broker for AI agents" LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The layers also go into shared objects.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fstack-protector-strong -fno-semantic-interposition)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)

add_subdirectory(schemas)
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(src)
else()
  # Another project builds only the layers that it links.
  add_subdirectory(src EXCLUDE_FROM_ALL)
endif()

option(SEALBUS_PYTHON "Build the Python module" OFF)
if(SEALBUS_PYTHON)
  add_subdirectory(src/python)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  add_subdirectory(packaging)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(tools/bench)
endif()
