if(SLUICE_SANITIZE)
  set(sanitize_flag -fsanitize=${SLUICE_SANITIZE})
endif()

sluice_test(install_test FOLDERS . LIBRARIES sluice_test_support)
add_dependencies(install_test sluice sluiced)
target_compile_definitions(install_test PRIVATE
  SLUICE_BUILD_DIR="${PROJECT_BINARY_DIR}"
  SLUICE_CXX="${CMAKE_CXX_COMPILER}"
  SLUICE_SANITIZE_FLAG="${sanitize_flag}")
