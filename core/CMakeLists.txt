# The one piece of the core that the client library uses.
add_library(sluice_text STATIC)
sluice_sources(sluice_text base/text.cc)
target_link_libraries(sluice_text
  PUBLIC absl::status absl::statusor absl::str_format absl::strings
  PRIVATE PkgConfig::utf8proc)

if(NOT SLUICE_BUILD_CORE)
  return()
endif()

# The engine and the memory store: all that a program which embeds the limiter links.
add_library(sluice_core STATIC)
add_library(Sluice::core ALIAS sluice_core)
sluice_sources(sluice_core
  .
  algorithms
  base/clock.cc
  base/fingerprint.cc
  base/periodic_task.cc
  decision
  limiter
  policy
  store/memory
)
target_include_directories(sluice_core PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(sluice_core
  PUBLIC
    absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor absl::str_format
    absl::strings absl::time sluice_text Threads::Threads
  PRIVATE PkgConfig::sodium)

if(NOT SLUICE_BUILD_PROGRAMS)
  return()
endif()

add_library(sluice_io STATIC)
sluice_sources(sluice_io base/file.cc base/log.cc base/token_file.cc)
target_link_libraries(sluice_io PUBLIC sluice_core PRIVATE spdlog::spdlog)

# Policy files, and Envoy's rules.
add_library(sluice_config STATIC)
sluice_sources(sluice_config config envoy)
target_link_libraries(sluice_config PUBLIC sluice_io PRIVATE PkgConfig::sodium PkgConfig::yamlcpp)

add_library(sluice_disk STATIC)
sluice_sources(sluice_disk store/disk)
target_link_libraries(sluice_disk PUBLIC sluice_io PkgConfig::xxhash)

add_subdirectory(store/redis)
