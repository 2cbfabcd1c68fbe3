sluice_test(grpc_test FOLDERS . LIBRARIES absl::synchronization sluice_health_proto sluice_proto sluice_test_support)
add_dependencies(grpc_test sluiced)
