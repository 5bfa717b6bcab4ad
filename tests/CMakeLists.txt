find_package(doctest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

if(FRESHET_SANITIZE MATCHES fuzzer)
  add_executable(freshet_fuzz fuzz/targets.cc fuzz/languages.cc fuzz/records.cc fuzz/state.cc)
  target_link_libraries(freshet_fuzz PRIVATE freshet_connectors -fsanitize=fuzzer)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(freshet_tests ${sources})
target_compile_definitions(freshet_tests PRIVATE
  FRESHET_SOURCE_DIR="${PROJECT_SOURCE_DIR}" DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(freshet_tests PRIVATE freshet_allocator freshet_api freshet_cluster doctest::doctest)
# The tests' own code need not be fast, and compiles in half the time like this.
target_compile_options(freshet_tests PRIVATE -O1)
set_target_properties(freshet_tests PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
set_source_files_properties(main.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_test(NAME core COMMAND freshet_tests --test-case-exclude=property:*)
if(FRESHET_SANITIZE STREQUAL thread)
  # RocksDB has locks that it cannot see, and fragments use no threads.
  set(left_out --source-file-exclude=*durable_test.cc,*fragments_test.cc)
endif()
add_test(NAME properties COMMAND freshet_tests --test-case=property:* ${left_out})
set_tests_properties(core properties PROPERTIES LABELS library)

set(cases expressions functions views operators sql sql_kinds recursion)
list(TRANSFORM cases REPLACE ".+" "cases/\\0.jsonl")
add_test(NAME cases
  COMMAND Python3::Interpreter run_cases.py $<TARGET_FILE:freshet> ${cases}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

# Sanitized programs start slowly, so they are spared what only repeats other tests at length.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cli cli/test_*.py)
if(FRESHET_SANITIZE STREQUAL thread)
  list(FILTER modules INCLUDE REGEX "workers|live|pipeline|libraries|transformers|serve_subscriptions|serve_load|serve_data")
elseif(FRESHET_SANITIZE)
  list(FILTER modules EXCLUDE REGEX "faults|crash")
endif()
find_program(SYSTEM_PYTHON python3 HINTS /usr/bin)  # The one that has Debian's jsonschema.
foreach(module ${modules})
  string(REGEX REPLACE "test_(.*)\\.py" "program_\\1" name ${module})
  add_test(NAME ${name}
    COMMAND ${SYSTEM_PYTHON} -B -m unittest ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_property(TEST ${name} PROPERTY ENVIRONMENT FRESHET=$<TARGET_FILE:freshet>
    FRESHET_GRPC=$<BOOL:${FRESHET_GRPC}> FRESHET_SANITIZE=${FRESHET_SANITIZE})
endforeach()

# Each starts a PostgreSQL of its own.
foreach(script differential scalars)
  add_test(NAME sql_${script}
    COMMAND Python3::Interpreter -B sql/${script}.py $<TARGET_FILE:freshet>
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

if(FRESHET_SANITIZE STREQUAL thread)
  set_tests_properties(cases sql_differential sql_scalars PROPERTIES DISABLED ON)
endif()
