sluice_test(cli_test FOLDERS . LIBRARIES absl::strings nlohmann_json::nlohmann_json sluice_test_support)
add_dependencies(cli_test sluice sluiced)
