sluice_proto(sluice_proto sluice/v1/rate_limiter.proto)
add_library(Sluice::proto ALIAS sluice_proto)
