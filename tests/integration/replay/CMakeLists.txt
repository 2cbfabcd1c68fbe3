sluice_test(replay_command_test FOLDERS . LIBRARIES nlohmann_json::nlohmann_json sluice_test_support)
add_dependencies(replay_command_test sluice)
