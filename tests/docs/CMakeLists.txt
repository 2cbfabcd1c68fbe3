add_executable(draw_algorithms figure/main.cc)
sluice_sources(draw_algorithms)
target_compile_options(draw_algorithms PRIVATE -O0)
target_link_libraries(draw_algorithms PRIVATE sluice_core)

sluice_test(docs_test FOLDERS . LIBRARIES sluice_test_engine)
add_dependencies(docs_test draw_algorithms)
