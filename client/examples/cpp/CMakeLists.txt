cmake_minimum_required(VERSION 3.22)
project(Greeter LANGUAGES CXX)

# This finds gRPC and Protobuf too.
find_package(Sluice REQUIRED COMPONENTS client)

add_custom_command(
  OUTPUT greeter.pb.cc greeter.pb.h greeter.grpc.pb.cc greeter.grpc.pb.h
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out . --grpc_out .
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> greeter.proto
  DEPENDS greeter.proto VERBATIM)

add_executable(greeter greeter.cc greeter.pb.cc greeter.grpc.pb.cc)
target_include_directories(greeter SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(greeter PRIVATE Sluice::client gRPC::grpc++)
