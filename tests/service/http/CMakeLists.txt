sluice_test(http_test FOLDERS . LIBRARIES sluice_service sluice_test_support)
