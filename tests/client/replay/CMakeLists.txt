sluice_test(replay_test FOLDERS . LIBRARIES sluice_replay sluice_test_support)
