find_package(ZLIB REQUIRED)
find_library(CSV csv REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

freshet_library(connectors)
target_link_libraries(freshet_connectors
  PUBLIC freshet_pipeline
  PRIVATE absl::time PkgConfig::RE2 ${CSV} ZLIB::ZLIB PkgConfig::ZSTD)

freshet_compile_apart(connectors setup "modules|file/(file_|bytes|input_|csv_|deb)|formats/(format|cdc/(canal|maxwell|wal2json|kubernetes)|csv/(inference|layout))"
  $<$<CONFIG:Release>:-O1>)

# Each of these folders says what it links, and how it is compiled.
foreach(name kafka kubernetes postgres sqlite)
  include(${name}/build.cmake)
  if(FRESHET_SANITIZE)
    target_compile_options(freshet_${name} PRIVATE -O0)  # For a short build.
  endif()
endforeach()
