add_library(sluice_client STATIC)
add_library(Sluice::client ALIAS sluice_client)
sluice_sources(sluice_client library)
target_include_directories(sluice_client PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(sluice_client
  PUBLIC absl::status absl::statusor sluice_proto
  PRIVATE absl::synchronization OpenSSL::SSL sluice_text Threads::Threads)

if(NOT SLUICE_BUILD_PROGRAMS)
  return()
endif()

add_library(sluice_load STATIC)
sluice_sources(sluice_load bench)
target_link_libraries(sluice_load PUBLIC absl::random_random sluice_client)

add_library(sluice_replay STATIC)
sluice_sources(sluice_replay replay)
sluice_embed(sluice_replay kReportScript replay/report_page.js)
target_link_libraries(sluice_replay
  PUBLIC absl::int128 sluice_config
  PRIVATE simdjson::simdjson sluice_web ZLIB::ZLIB)

# The commands only parse and print, and CLI11 is slow to optimise. Work that has to be fast
# belongs in a library of its own.
add_executable(sluice cli/main.cc)
sluice_sources(sluice cli)
set_source_files_properties(cli/main.cc PROPERTIES UNITY_GROUP sluice_cli)
target_compile_options(sluice PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(sluice PRIVATE
  CLI11::CLI11
  nlohmann_json::nlohmann_json
  sluice_allocator
  sluice_client
  sluice_config
  sluice_load
  sluice_replay
  sluice_web
)
