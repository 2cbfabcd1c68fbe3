sluice_test(examples_test FOLDERS . LIBRARIES sluice_test_support)
add_dependencies(examples_test sluiced)
