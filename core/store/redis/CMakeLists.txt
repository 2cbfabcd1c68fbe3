# A library of its own, so that programs that embed the limiter link no network code.
add_library(sluice_redis STATIC)
sluice_sources(sluice_redis .)
sluice_embed(sluice_redis rules.lua kRulesLua)
sluice_embed(sluice_redis sliding_log.lua kSlidingLogLua)
sluice_embed(sluice_redis decide.lua kDecideLua)
target_link_libraries(sluice_redis
  PUBLIC sluice_core
  PRIVATE OpenSSL::SSL PkgConfig::hiredis PkgConfig::libevent_openssl)
