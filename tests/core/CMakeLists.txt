sluice_test(core_test FOLDERS . algorithms store LIBRARIES sluice_test_engine)
