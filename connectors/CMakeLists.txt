freshet_library(connectors)
target_link_libraries(freshet_connectors PUBLIC freshet_pipeline PRIVATE PkgConfig::TEXT)
