sluice_test(client_test FOLDERS bench library LIBRARIES OpenSSL::SSL sluice_load sluice_test_support)
add_dependencies(client_test sluiced)
