sluice_test(core_test FOLDERS . algorithms base store LIBRARIES sluice_test_engine)
