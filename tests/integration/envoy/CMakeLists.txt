sluice_test(envoy_test FOLDERS . LIBRARIES absl::synchronization absl::strings gRPC::grpc++ sluice_test_support)
add_dependencies(envoy_test sluice sluiced)
