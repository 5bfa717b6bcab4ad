find_package(yaml-cpp REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(RocksDB REQUIRED)
find_library(PG_QUERY pg_query REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)

# Within a program, RocksDB reaches its own functions and thread-local counters directly, which speeds
# up a stored run. Its archive cannot go into a shared library.
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
set(rocksdb RocksDB::rocksdb-shared)
if(PROJECT_IS_TOP_LEVEL AND NOT FRESHET_SANITIZE)
  set(rocksdb $<IF:${is_program},RocksDB::rocksdb,${rocksdb}>)
endif()

freshet_library(pipeline)
target_link_libraries(freshet_pipeline
  PUBLIC freshet_expr
  PRIVATE absl::cleanup yaml-cpp tomlplusplus::tomlplusplus PkgConfig::RE2 PkgConfig::TEXT ${PG_QUERY} PkgConfig::PROTOBUF_C
    absl::str_format ${rocksdb})

freshet_compile_apart(pipeline helpers "reference/|live/|plugins/(built_in|in_process|plugin)|sql/helpers|spec/column" $<$<CONFIG:Release>:-O2>)
freshet_compile_apart(pipeline durable "durable/" $<$<CONFIG:Release>:-O2>)
# Specs and SQL are read and planned once, at the start, so that code is built for a short build.
freshet_compile_apart(pipeline front_end "sql/|spec/|stages/|plugins/(own_|registry)|plan/|lower/.*(builder|explain|key)|assembly" -Og)
