# What the libraries link, for this build and for the installed package's SluiceConfig.cmake. Each
# macro passes its arguments, such as REQUIRED, to every search, and lists what it did not find in
# sluice_missing.

macro(sluice_find_package name)
  find_package(${name} ${ARGN})
  if(NOT ${name}_FOUND)
    list(APPEND sluice_missing ${name})
  endif()
endmacro()

# Makes the target PkgConfig::<name>.
macro(sluice_find_module name module)
  if(PkgConfig_FOUND)
    pkg_check_modules(${name} ${ARGN} IMPORTED_TARGET GLOBAL ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND sluice_missing ${module})
  endif()
endmacro()

macro(sluice_find_text_dependencies)
  sluice_find_package(Threads ${ARGN})
  sluice_find_package(absl CONFIG ${ARGN})
  sluice_find_package(PkgConfig ${ARGN})
  sluice_find_module(utf8proc libutf8proc ${ARGN})
endmacro()

macro(sluice_find_core_dependencies)
  sluice_find_module(sodium libsodium ${ARGN})
endmacro()

macro(sluice_find_client_dependencies)
  # Debian's Protobuf has no package file, and newer releases work only through theirs.
  find_package(Protobuf CONFIG QUIET)
  if(NOT Protobuf_FOUND)
    sluice_find_package(Protobuf MODULE ${ARGN})
  endif()
  sluice_find_package(gRPC CONFIG ${ARGN})
  sluice_find_package(OpenSSL ${ARGN})
endmacro()
