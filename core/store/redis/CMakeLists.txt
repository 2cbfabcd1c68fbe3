add_library(sluice_redis STATIC)
sluice_sources(sluice_redis . client)
file(GLOB algorithms CONFIGURE_DEPENDS ../../algorithms/*.lua)
sluice_embed(sluice_redis kAlgorithmsLua ${algorithms})
sluice_embed(sluice_redis kSharedLua lua/rules.lua lua/plain_counter.lua)
sluice_embed(sluice_redis kSlidingLogLua lua/sliding_log.lua)
sluice_embed(sluice_redis kOldKeysLua lua/old_keys.lua)
sluice_embed(sluice_redis kCountersLua lua/counters.lua)
sluice_embed(sluice_redis kDecideLua lua/decide.lua)
sluice_embed(sluice_redis kUndoLua lua/undo.lua)
sluice_embed(sluice_redis kRestoreLua lua/restore.lua)
target_link_libraries(sluice_redis
  PUBLIC sluice_io
  PRIVATE Boost::headers OpenSSL::SSL PkgConfig::hiredis PkgConfig::xxhash)
