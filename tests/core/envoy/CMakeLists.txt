sluice_test(envoy_rules_test FOLDERS . LIBRARIES sluice_core sluice_test_support)
