# What `cmake --install` installs, and the two Debian packages that `cpack` makes of it.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Sluice)

# sluice_install_libraries(<export> <name>...) installs each target sluice_<name> as Sluice::<name>.
# Every export has a file of its own, so that a project can load one without the others.
function(sluice_install_libraries export)
  foreach(name IN LISTS ARGN)
    set_target_properties(sluice_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS sluice_${name} EXPORT ${export} COMPONENT development
            INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  endforeach()
  install(EXPORT ${export} NAMESPACE Sluice:: DESTINATION ${package_dir} COMPONENT development)
endfunction()

sluice_install_libraries(sluice_text text)
if(SLUICE_BUILD_CORE)
  sluice_install_libraries(sluice_core core)
  install(DIRECTORY core/include/ TYPE INCLUDE COMPONENT development)
endif()
if(SLUICE_BUILD_CLIENT)
  sluice_install_libraries(sluice_client client proto)
  install(DIRECTORY client/include/ TYPE INCLUDE COMPONENT development)
  install(DIRECTORY proto/sluice ${PROJECT_BINARY_DIR}/proto/generated/sluice
          TYPE INCLUDE COMPONENT development FILES_MATCHING PATTERN *.h PATTERN *.proto)
endif()
write_basic_package_version_file(SluiceConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/SluiceConfig.cmake cmake/library_dependencies.cmake
              ${PROJECT_BINARY_DIR}/SluiceConfigVersion.cmake
        DESTINATION ${package_dir} COMPONENT development)

if(NOT SLUICE_BUILD_PROGRAMS)
  return()
endif()

install(TARGETS sluiced sluice COMPONENT programs)
install(FILES packaging/policies.yaml proto/sluice/v1/rate_limiter.proto
        DESTINATION ${CMAKE_INSTALL_DATADIR}/sluice COMPONENT programs)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/sluice COMPONENT programs)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# These lie outside the prefix, so only the Debian package has them.
set(debian_only COMPONENT system EXCLUDE_FROM_ALL)
install(FILES packaging/policies.yaml DESTINATION /etc/sluice ${debian_only})
install(FILES packaging/sluice.default DESTINATION /etc/default RENAME sluice ${debian_only})
install(FILES packaging/sluice.service DESTINATION /lib/systemd/system ${debian_only})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Sluice project")
set(CPACK_COMPONENTS_ALL programs system development)
set(CPACK_COMPONENT_PROGRAMS_GROUP server)
set(CPACK_COMPONENT_SYSTEM_GROUP server)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_SERVER_PACKAGE_NAME sluice)
set(CPACK_DEBIAN_SERVER_PACKAGE_SECTION net)
set(CPACK_DEBIAN_SERVER_DESCRIPTION "The server, its systemd unit and the command-line client.")
set(CPACK_DEBIAN_SERVER_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS procps)
file(GLOB CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA packaging/debian/*)

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME libsluice-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION "The embeddable limiter and the client library for C++.")
string(JOIN ", " CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS
  libabsl-dev libgrpc++-dev libprotobuf-dev libsodium-dev libssl-dev libutf8proc-dev
  pkg-config protobuf-compiler-grpc)
include(CPack)
