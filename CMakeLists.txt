cmake_minimum_required(VERSION 3.22)
project(Sluice VERSION 0.1.0 DESCRIPTION "An exact rate-limiting service" LANGUAGES C CXX)

option(SLUICE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_STRICT "Turn on warnings, as errors" ${PROJECT_IS_TOP_LEVEL})
set(SLUICE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/dependencies.cmake)
include(cmake/parts.cmake)

add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(service)
add_subdirectory(client)

if(SLUICE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
