# sluice_sources(<target> <folder or file>...) gives a target the project's compiler settings and
# these .cc files: for a folder those directly in it, but for main.cc. With SLUICE_UNITY each folder
# compiles as one unit, which parses the large headers of gRPC and GoogleTest once a folder rather
# than once a file.
function(sluice_sources target)
  foreach(path IN LISTS ARGN)
    if(path MATCHES "\\.cc$")
      set(sources ${path})
      get_filename_component(folder ${path} DIRECTORY)
    else()
      set(folder ${path})
      file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
      list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
    endif()
    string(MAKE_C_IDENTIFIER "${target}_${folder}" group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
    target_sources(${target} PRIVATE ${sources})
  endforeach()
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${SLUICE_UNITY} UNITY_BUILD_MODE GROUP CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)

  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${target} PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")
  # The exponential limiter must round in the same way on every machine, and as its Lua twin does.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-semantic-interposition)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE
      -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
      $<$<BOOL:${SLUICE_STRICT}>:-Werror>
      $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage -Wno-restrict>)
  endif()
endfunction()

# sluice_embed(<target> <name> <file>...) makes "embedded/<name>.h", which defines the text of the
# files as the character array sluice::embedded::<name>.
function(sluice_embed target name)
  set(text "")
  foreach(file IN LISTS ARGN)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} part)
    string(APPEND text "${part}")
  endforeach()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(CONFIGURE OUTPUT ${folder}/embedded/${name}.h @ONLY CONTENT
    "#pragma once\nnamespace sluice::embedded {\ninline constexpr char @name@[] = R\"embedded(@text@)embedded\";\n}\n")
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()

# sluice_proto(<target> <file>...) makes a library of the messages and gRPC stubs of .proto files,
# named relative to the current folder.
function(sluice_proto target)
  set(out ${CMAKE_CURRENT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  add_library(${target} STATIC)
  foreach(proto IN LISTS ARGN)
    string(REGEX REPLACE "\\.proto$" "" stem ${out}/${proto})
    add_custom_command(
      OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out ${out} --grpc_out ${out}
              --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${proto}
      DEPENDS ${proto} VERBATIM)
    target_sources(${target} PRIVATE ${stem}.pb.cc)
    file(STRINGS ${proto} services REGEX "^service ")
    if(services)
      target_sources(${target} PRIVATE ${stem}.grpc.pb.cc)
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF POSITION_INDEPENDENT_CODE ON)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
  target_link_libraries(${target} PUBLIC gRPC::grpc++ protobuf::libprotobuf)
endfunction()

if(SLUICE_SANITIZE)
  add_compile_options(-fsanitize=${SLUICE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer
                      # The thread sanitizer passes over Asio's fences, and follows its mutexes.
                      $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${SLUICE_SANITIZE})
endif()
