freshet_library(suites)
target_link_libraries(freshet_suites PUBLIC freshet_connectors PRIVATE absl::flat_hash_map)

# None of this code is timed, so it is built for a short build.
target_compile_options(freshet_suites PRIVATE -O1)
set_target_properties(freshet_suites PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

# The program carries each suite's spec.
file(GLOB specs CONFIGURE_DEPENDS *.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${specs})
set(cases "")
foreach(spec ${specs})
  cmake_path(GET spec STEM suite)
  file(READ ${spec} text)
  string(APPEND cases "  if (suite == \"${suite}\") return R\"yaml(${text})yaml\";\n")
endforeach()
configure_file(specs.cc.in specs.cc @ONLY)
target_sources(freshet_suites PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/specs.cc)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/specs.cc
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
