find_package(yaml-cpp REQUIRED)
find_library(PG_QUERY pg_query REQUIRED)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)

freshet_library(pipeline)
target_link_libraries(freshet_pipeline
  PUBLIC freshet_expr
  PRIVATE absl::cleanup yaml-cpp PkgConfig::RE2 ${PG_QUERY} PkgConfig::PROTOBUF_C)

# Specs and SQL are read and planned once, at the start, so that code is built for a short build and
# not for speed.
get_target_property(sources freshet_pipeline SOURCES)
set(front_end ${sources})
list(FILTER front_end INCLUDE REGEX "/pipeline/(sql|spec|plan)/")
list(FILTER front_end EXCLUDE REGEX "/(helpers|column).cc$")
list(REMOVE_ITEM sources ${front_end})
add_library(freshet_front_end OBJECT ${front_end})
target_link_libraries(freshet_front_end PRIVATE freshet_expr yaml-cpp)
target_compile_options(freshet_front_end PRIVATE -Og)
set_target_properties(freshet_front_end PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
set_target_properties(freshet_pipeline PROPERTIES SOURCES "${sources};$<TARGET_OBJECTS:freshet_front_end>")
