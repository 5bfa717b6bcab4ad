pkg_check_modules(LIBPQ REQUIRED IMPORTED_TARGET libpq)
target_link_libraries(freshet_connectors PRIVATE PkgConfig::LIBPQ)
freshet_compile_apart(connectors postgres "postgres/" $<$<CONFIG:Release>:-O2>)
