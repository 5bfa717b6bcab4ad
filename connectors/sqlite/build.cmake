find_package(SQLite3 3.35 REQUIRED)
target_link_libraries(freshet_connectors PRIVATE SQLite::SQLite3)
freshet_compile_apart(connectors sqlite "sqlite/|tables/" $<$<CONFIG:Release>:-O2>)
