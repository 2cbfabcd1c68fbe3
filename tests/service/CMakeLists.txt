sluice_test(service_test FOLDERS . LIBRARIES sluice_service sluice_test_support)
