pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka>=2.0)
target_link_libraries(freshet_connectors PRIVATE PkgConfig::RDKAFKA)
freshet_compile_apart(connectors kafka "kafka/" $<$<CONFIG:Release>:-O2>)
