sluice_test(conformance_test FOLDERS . LIBRARIES sluice_test_engine TOGETHER RedisCluster)
