# The one piece of the core that the client library uses.
add_library(sluice_text STATIC base/text.cc)
sluice_sources(sluice_text)
target_link_libraries(sluice_text
  PUBLIC absl::status absl::statusor absl::str_format absl::strings
  PRIVATE PkgConfig::utf8proc)

if(NOT SLUICE_BUILD_CORE)
  return()
endif()

add_library(sluice_core STATIC)
add_library(Sluice::core ALIAS sluice_core)
sluice_sources(sluice_core
  .
  algorithms
  base
  config
  decision
  envoy
  limiter
  policy
  store
  store/disk
  store/memory
)
target_include_directories(sluice_core PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(sluice_core
  PUBLIC
    absl::flat_hash_map absl::flat_hash_set absl::status absl::statusor absl::str_format
    absl::strings absl::synchronization absl::time sluice_text Threads::Threads
  PRIVATE
    PkgConfig::sodium
    PkgConfig::xxhash
    PkgConfig::yamlcpp
    spdlog::spdlog
)

if(SLUICE_BUILD_PROGRAMS)
  add_subdirectory(store/redis)
endif()
