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

add_executable(unary_load EXCLUDE_FROM_ALL unary/main.cc)
sluice_sources(unary_load)
target_link_libraries(unary_load PRIVATE absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json)

add_custom_target(benchmarks DEPENDS core_benchmark null_server sluice sluiced unary_load)
