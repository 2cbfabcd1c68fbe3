# Each fuzz target is a function in targets/. libFuzzer drives one at a time, and an ordinary test
# gives each its corpus: the seeds, and every input that ever found a fault.
add_library(sluice_fuzz_targets STATIC)
sluice_sources(sluice_fuzz_targets targets)
target_compile_definitions(sluice_fuzz_targets PRIVATE SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(sluice_fuzz_targets PUBLIC sluice_service sluice_test_engine)

sluice_test(corpus_test FOLDERS . LIBRARIES sluice_fuzz_targets)

if(SLUICE_SANITIZE MATCHES "fuzzer")
  foreach(target StateReader PolicyLoader RequestHandlers Http2Session)
    add_executable(fuzz_${target} main.cc)
    sluice_sources(fuzz_${target})
    target_compile_definitions(fuzz_${target} PRIVATE SLUICE_FUZZ_TARGET=Fuzz${target})
    target_link_libraries(fuzz_${target} PRIVATE sluice_fuzz_targets -fsanitize=fuzzer)
  endforeach()
endif()
