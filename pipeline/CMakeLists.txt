find_package(yaml-cpp REQUIRED)
find_library(PG_QUERY pg_query REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)

freshet_library(pipeline)
target_link_libraries(freshet_pipeline
  PUBLIC freshet_expr
  PRIVATE absl::cleanup yaml-cpp PkgConfig::RE2 ${PG_QUERY} PkgConfig::PROTOBUF_C)

# SQL is read once, at the start, so its front end is built for a short build and not for speed.
get_target_property(sources freshet_pipeline SOURCES)
set(front_end ${sources})
list(FILTER front_end INCLUDE REGEX "/pipeline/sql/")
list(FILTER front_end EXCLUDE REGEX "/helpers.cc$")
list(REMOVE_ITEM sources ${front_end})
add_library(freshet_sql OBJECT ${front_end})
target_link_libraries(freshet_sql PRIVATE freshet_expr)
target_compile_options(freshet_sql PRIVATE -Og)
set_target_properties(freshet_sql PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
set_target_properties(freshet_pipeline PROPERTIES SOURCES "${sources};$<TARGET_OBJECTS:freshet_sql>")
