find_package(CURL REQUIRED)
target_link_libraries(freshet_connectors PRIVATE CURL::libcurl)
freshet_compile_apart(connectors kubernetes "kubernetes/" $<$<CONFIG:Release>:-O1>)
