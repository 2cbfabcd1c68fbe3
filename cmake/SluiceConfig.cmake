# find_package(Sluice [COMPONENTS core client]) makes the targets Sluice::core and Sluice::client.
# It looks only for what the components asked for depend on. With none named, it loads all.

include(${CMAKE_CURRENT_LIST_DIR}/library_dependencies.cmake)

set(sluice_components ${Sluice_FIND_COMPONENTS})
if(NOT sluice_components)
  foreach(sluice_part core client)
    if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/sluice_${sluice_part}.cmake)
      list(APPEND sluice_components ${sluice_part})
      set(Sluice_FIND_REQUIRED_${sluice_part} TRUE)
    endif()
  endforeach()
endif()

set(Sluice_FIND_REQUIRED_text TRUE)
foreach(sluice_part text ${sluice_components})
  set(sluice_missing "")
  if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/sluice_${sluice_part}.cmake)
    cmake_language(CALL sluice_find_${sluice_part}_dependencies QUIET)
  else()
    set(sluice_missing "a component named ${sluice_part}")
  endif()

  if(NOT sluice_missing)
    include(${CMAKE_CURRENT_LIST_DIR}/sluice_${sluice_part}.cmake)
    set(Sluice_${sluice_part}_FOUND TRUE)
  elseif(Sluice_FIND_REQUIRED_${sluice_part})
    set(Sluice_FOUND FALSE)
    set(Sluice_NOT_FOUND_MESSAGE "Could not find: ${sluice_missing}")
    return()
  endif()
endforeach()
