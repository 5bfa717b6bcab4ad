# For the authors of plugins. It needs nothing else of Freshet, so add just this folder:
#
#   add_subdirectory(path/to/plugins/sdk/cpp freshet-sdk)
#   freshet_add_library_plugin(geo SOURCES geo.cc DEPENDENCIES projections)
#   freshet_add_grpc_plugin(scrub SOURCES scrub.cc)
cmake_minimum_required(VERSION 3.25)
if(NOT DEFINED FRESHET_SDK_GRPC)
  option(FRESHET_SDK_GRPC "Support plugins that are gRPC servers" ON)
endif()

add_library(freshet_sdk INTERFACE)
target_include_directories(freshet_sdk INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(freshet_sdk INTERFACE cxx_std_20)

# Makes libNAME.so, and the manifest NAME.plugin beside it. DEPENDENCIES are the targets of shared
# libraries that it brings along, each after those that it needs.
function(freshet_add_library_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPENDENCIES")
  add_library(${name} MODULE ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE freshet_sdk ${arg_DEPENDENCIES})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  set(folder $<TARGET_FILE_DIR:${name}>)
  list(TRANSFORM arg_DEPENDENCIES REPLACE ".+" "\"$<PATH:RELATIVE_PATH,$<TARGET_FILE:\\0>,${folder}>\"")
  list(JOIN arg_DEPENDENCIES ", " dependencies)
  file(GENERATE OUTPUT ${folder}/${name}.plugin
    CONTENT "{\"main\": \"$<TARGET_FILE_NAME:${name}>\", \"dependencies\": [${dependencies}]}\n")
endfunction()

function(freshet_add_grpc_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE freshet_serve)
endfunction()

if(NOT FRESHET_SDK_GRPC)
  return()
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

cmake_path(SET protos NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../../proto)
set(stem ${CMAKE_CURRENT_BINARY_DIR}/quanta/v1/transform)
add_custom_command(OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
  COMMAND ${PROTOC} -I ${protos} --cpp_out=. --grpc_out=. --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}
    quanta/v1/transform.proto
  DEPENDS ${protos}/quanta/v1/transform.proto)
add_library(freshet_wire STATIC ${stem}.pb.cc ${stem}.grpc.pb.cc)
target_include_directories(freshet_wire SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(freshet_wire PUBLIC PkgConfig::GRPC)

add_library(freshet_serve STATIC EXCLUDE_FROM_ALL serve.cc)
target_link_libraries(freshet_serve PUBLIC freshet_sdk PRIVATE freshet_wire)
foreach(target freshet_wire freshet_serve)
  target_compile_options(${target} PRIVATE -O1)  # A call's time goes into gRPC's own libraries.
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
endforeach()
