add_library(sluice_test_support STATIC)
sluice_sources(sluice_test_support .)
target_compile_options(sluice_test_support PRIVATE -O0)
target_compile_definitions(sluice_test_support PRIVATE
  SLUICE_BIN_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
target_link_libraries(sluice_test_support PRIVATE PkgConfig::nghttp2)
