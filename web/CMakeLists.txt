# What the status page and replay's report share.
add_library(sluice_web STATIC)
sluice_sources(sluice_web .)
sluice_embed(sluice_web kPageStyle page.css)
sluice_embed(sluice_web kPageScript page.js)
target_link_libraries(sluice_web PUBLIC absl::strings PRIVATE PkgConfig::sodium)
