# An outside project: the example publisher, on an installed Sealbus or on one fetched from git.
cmake_minimum_required(VERSION 3.25)
project(agent CXX)

if(SEALBUS_URL)
  include(FetchContent)
  FetchContent_Declare(sealbus GIT_REPOSITORY ${SEALBUS_URL} GIT_TAG ${SEALBUS_COMMIT})
  FetchContent_MakeAvailable(sealbus)
else()
  find_package(sealbus 0.2 REQUIRED)
endif()

add_executable(publisher publisher.cpp)
target_link_libraries(publisher PRIVATE sealbus::sealbus)
