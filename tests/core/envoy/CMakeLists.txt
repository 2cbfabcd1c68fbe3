sluice_test(envoy_rules_test FOLDERS . LIBRARIES sluice_config sluice_test_support)
