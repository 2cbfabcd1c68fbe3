# The commands only parse and print, and CLI11 is slow to optimise. Work that has to be fast
# belongs in a library of its own.
add_executable(sluice cli/main.cc)
sluice_sources(sluice cli)
set_source_files_properties(cli/main.cc PROPERTIES UNITY_GROUP sluice_cli)
target_compile_options(sluice PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
target_link_libraries(sluice PRIVATE
  CLI11::CLI11
  sluice_core
)
