add_library(sluice_service STATIC)
sluice_sources(sluice_service
  .
  api
  flags
  grpc
  http
  http/beast
)
sluice_embed(sluice_service kStatusScript http/status_page.js)
target_link_libraries(sluice_service
  PUBLIC nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::nghttp2 sluice_config sluice_envoy_proto sluice_proto
  PRIVATE
    Boost::headers
    CLI11::CLI11
    gRPC::grpc++_reflection
    PkgConfig::prometheus
    PkgConfig::sodium
    simdjson::simdjson
    sluice_disk
    sluice_health_proto
    sluice_redis
    sluice_web
)

add_executable(sluiced main.cc)
sluice_sources(sluiced)
target_link_libraries(sluiced PRIVATE sluice_service)

# gRPC allocates dozens of times a call. A sanitizer brings an allocator of its own.
add_library(sluice_allocator INTERFACE)
if(NOT SLUICE_SANITIZE)
  find_package(mimalloc CONFIG REQUIRED)
  target_link_libraries(sluice_allocator INTERFACE mimalloc)
endif()
target_link_libraries(sluiced PRIVATE sluice_allocator)
