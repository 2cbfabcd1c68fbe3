sluice_proto(sluice_proto sluice/v1/rate_limiter.proto)
add_library(Sluice::proto ALIAS sluice_proto)

if(NOT SLUICE_BUILD_PROGRAMS)
  return()
endif()

# Envoy's protocol, apart, so that a program can link the client library and Envoy's own files.
sluice_proto(sluice_envoy_proto
  envoy/extensions/common/ratelimit/v3/ratelimit.proto
  envoy/service/ratelimit/v3/rls.proto
  envoy/type/v3/ratelimit_unit.proto)

# Apart from the API, so that a program can link the client beside its own copy of these.
sluice_proto(sluice_health_proto grpc/health/v1/health.proto)
