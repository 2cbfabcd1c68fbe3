sluice_test(redis_store_test FOLDERS . LIBRARIES sluice_test_engine)
