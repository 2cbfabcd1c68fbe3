find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# sluice_test(<name> FOLDERS <folder>... LIBRARIES <target>... [TOGETHER <prefix>]) makes one test
# program. A test whose suite's name starts with "Slow" gets the label "slow". The other tests that
# start with <prefix> run in one process, to share something that is slow to start.
function(sluice_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TOGETHER" "FOLDERS;LIBRARIES")
  add_executable(${name})
  sluice_sources(${name} ${arg_FOLDERS})
  # Optimising the tests would take longer than it saves.
  target_compile_options(${name} PRIVATE -O0)
  target_compile_definitions(${name} PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             SLUICE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gmock GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  set(apart "-Slow*:*/Slow*")
  if(arg_TOGETHER)
    add_test(NAME ${arg_TOGETHER} COMMAND ${name} "--gtest_filter=${arg_TOGETHER}*${apart}")
    set_tests_properties(${arg_TOGETHER} PROPERTIES TIMEOUT 300)
    string(APPEND apart ":${arg_TOGETHER}*")
  endif()
  gtest_discover_tests(${name} TEST_FILTER "${apart}" DISCOVERY_MODE PRE_TEST
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
  gtest_discover_tests(${name} TEST_FILTER "Slow*:*/Slow*" DISCOVERY_MODE PRE_TEST
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 600 LABELS slow)
endfunction()

# Each folder that has a CMakeLists.txt declares its own tests.
file(GLOB_RECURSE lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  if(folder)
    add_subdirectory(${folder})
  endif()
endforeach()
