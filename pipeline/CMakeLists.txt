find_package(yaml-cpp REQUIRED)

freshet_library(pipeline)
target_link_libraries(freshet_pipeline PUBLIC freshet_expr PRIVATE yaml-cpp PkgConfig::RE2)
