find_package(RapidJSON REQUIRED)
pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugin-dir)
add_compile_options(-O1)

freshet_add_library_plugin(examples SOURCES library.cc)
target_include_directories(examples SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIRS})
target_link_libraries(examples PRIVATE PkgConfig::HTTPLIB)

if(FRESHET_GRPC)
  freshet_add_grpc_plugin(uppercase_server SOURCES uppercase_server.cc)
endif()
