find_package(CLI11 REQUIRED)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(freshet ${sources})
target_compile_definitions(freshet PRIVATE FRESHET_VERSION="${PROJECT_VERSION}")
target_link_libraries(freshet PRIVATE freshet_allocator freshet_suites freshet_plugins CLI11::CLI11 PkgConfig::EDIT)
target_compile_options(freshet PRIVATE $<IF:$<CONFIG:Debug>,-O0,-O1> -fno-lto)  # No row passes through it.
