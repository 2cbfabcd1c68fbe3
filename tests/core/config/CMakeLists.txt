sluice_test(config_test FOLDERS . LIBRARIES sluice_core sluice_test_support)
