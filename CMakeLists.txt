cmake_minimum_required(VERSION 3.25)
project(freshet VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Keeps views up to date over a stream of changes")

option(FRESHET_PROGRAM "Build the program and its connectors, beside the library" ${PROJECT_IS_TOP_LEVEL})
option(FRESHET_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FRESHET_GRPC "Call plugins over gRPC" ON)
set(FRESHET_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)  # Most of a file's time goes into its headers.
endif()

# The shared libraries are linked from the program's own objects, so that nothing is compiled twice.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-semantic-interposition)

# Designated initializers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # By default, cold code uses up the budget for inlining before the hot paths get theirs.
  add_compile_options(--param=inline-unit-growth=200 --param=max-inline-insns-auto=60)
  # A value is written as two words. Loading it again as one vector would stall.
  add_compile_options(-fno-tree-slp-vectorize)
endif()
if(FRESHET_SANITIZE)
  add_compile_options(-fsanitize=${FRESHET_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${FRESHET_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)

# One library for each folder, from all the sources in it. A folder sees only those before it.
function(freshet_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(freshet_${name} STATIC ${sources})
  target_include_directories(freshet_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_features(freshet_${name} PUBLIC cxx_std_20)
endfunction()

# Moves the sources of a library that match a pattern out of link-time optimisation, which is done
# anew for each program and is worth its time only on the paths that every row takes.
function(freshet_compile_apart name part pattern)
  get_target_property(sources freshet_${name} SOURCES)
  get_target_property(libraries freshet_${name} LINK_LIBRARIES)
  set(moved ${sources})
  list(FILTER moved INCLUDE REGEX "/${name}/(${pattern})")
  list(REMOVE_ITEM sources ${moved})
  add_library(freshet_${part} OBJECT ${moved})
  target_include_directories(freshet_${part} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(freshet_${part} PRIVATE ${libraries})
  target_compile_options(freshet_${part} PRIVATE ${ARGN})
  set_target_properties(freshet_${part} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  set_target_properties(freshet_${name} PROPERTIES SOURCES "${sources};$<TARGET_OBJECTS:freshet_${part}>")
endfunction()

# A shared library that shows only the symbols in that file.
function(freshet_exports target map)
  target_link_options(${target} PRIVATE LINKER:--as-needed,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map}
    $<$<CXX_COMPILER_ID:GNU>:-flto-partition=none>)  # GCC 12 can crash as it partitions one.
endfunction()

add_subdirectory(dbsp)
add_subdirectory(expr)
add_subdirectory(pipeline)
add_subdirectory(api)

if(FRESHET_PROGRAM)
  # The allocator is a program's choice, not a library's; and sanitizers bring their own.
  add_library(freshet_own_boxes OBJECT packaging/own_boxes.cc)
  target_link_libraries(freshet_own_boxes PRIVATE freshet_dbsp)
  set_target_properties(freshet_own_boxes PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  add_library(freshet_allocator INTERFACE)
  target_link_libraries(freshet_allocator INTERFACE $<TARGET_OBJECTS:freshet_own_boxes>)
  add_dependencies(freshet_allocator freshet_own_boxes)
  if(NOT FRESHET_SANITIZE)
    find_package(mimalloc REQUIRED)
    target_link_libraries(freshet_allocator INTERFACE mimalloc)
  endif()

  add_subdirectory(connectors)
  add_subdirectory(cluster)
  add_subdirectory(plugins)
  add_subdirectory(bench/suites)
  add_subdirectory(cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(packaging)
endif()

# The tests need every connector.
if(FRESHET_PROGRAM AND FRESHET_TESTS AND FRESHET_KAFKA AND FRESHET_KUBERNETES AND FRESHET_POSTGRES AND FRESHET_SQLITE)
  enable_testing()
  add_subdirectory(examples/plugins)
  add_executable(revenue examples/embed/revenue.cc)
  target_link_libraries(revenue PRIVATE Freshet::freshet)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
