# These are built only by `./run bench` and `./run check`.
find_package(benchmark CONFIG QUIET)
if(benchmark_FOUND)
  add_executable(core_benchmark EXCLUDE_FROM_ALL)
  sluice_sources(core_benchmark core)
  target_link_libraries(core_benchmark PRIVATE
    absl::random_random benchmark::benchmark_main sluice_allocator sluice_disk sluice_test_support)
endif()

add_executable(null_server EXCLUDE_FROM_ALL null/main.cc)
sluice_sources(null_server)
target_link_libraries(null_server PRIVATE sluice_allocator sluice_proto)

add_executable(envoy_load EXCLUDE_FROM_ALL envoy/main.cc)
sluice_sources(envoy_load)
target_link_libraries(envoy_load PRIVATE sluice_allocator sluice_envoy_proto sluice_proto)

add_custom_target(benchmarks DEPENDS core_benchmark envoy_load null_server sluice sluiced)
