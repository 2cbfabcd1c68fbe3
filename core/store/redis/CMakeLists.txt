add_library(sluice_redis STATIC)
sluice_sources(sluice_redis .)
file(GLOB algorithms CONFIGURE_DEPENDS ../../algorithms/*.lua)
sluice_embed(sluice_redis kSharedLua rules.lua plain_counter.lua sliding_log.lua old_keys.lua)
sluice_embed(sluice_redis kAlgorithmsLua ${algorithms})
sluice_embed(sluice_redis kDecideLua decide.lua)
target_link_libraries(sluice_redis
  PUBLIC sluice_io
  PRIVATE OpenSSL::SSL PkgConfig::hiredis PkgConfig::libevent_openssl PkgConfig::xxhash)
