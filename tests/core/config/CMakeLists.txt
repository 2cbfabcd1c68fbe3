sluice_test(config_test FOLDERS . LIBRARIES sluice_config sluice_test_support)
