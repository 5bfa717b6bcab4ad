find_package(benchmark REQUIRED)
find_package(simdjson REQUIRED)

add_executable(freshet_bench operators.cc workload.cc)
target_link_libraries(freshet_bench PRIVATE freshet_allocator freshet_pipeline benchmark::benchmark_main)

# Only that each benchmark still runs.
add_test(NAME benchmarks COMMAND freshet_bench --benchmark_min_time=0)

# The yardstick need not be portable.
add_executable(floor EXCLUDE_FROM_ALL floor.cc)
set_target_properties(floor PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF
  COMPILE_OPTIONS -march=native)
target_link_libraries(floor PRIVATE simdjson::simdjson absl::btree absl::flat_hash_map)

find_package(RocksDB REQUIRED)
find_package(SQLite3 REQUIRED)
add_executable(stores EXCLUDE_FROM_ALL stores.cc)
set_target_properties(stores PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
target_link_libraries(stores PRIVATE simdjson::simdjson RocksDB::rocksdb-shared SQLite::SQLite3)
