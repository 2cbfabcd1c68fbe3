sluice_test(http_server_test FOLDERS . LIBRARIES absl::strings sluice_test_support)
add_dependencies(http_server_test sluiced)
