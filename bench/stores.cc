// RocksDB beside SQLite, as a store for tables' documents.
//
// usage: stores CHANGES SCRATCH
//
// CHANGES is the shop stream, from `freshet bench shop --write DIR`. Each store takes it as puts
// and deletes, in synced commits, and is then closed, opened again and read whole. Parsing is not
// timed.

#include <rocksdb/db.h>
#include <rocksdb/memtablerep.h>
#include <simdjson.h>
#include <sqlite3.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace {

namespace fs = std::filesystem;

constexpr size_t kChangesInCommit = 10'000;

struct Change {
  std::string key;
  std::string doc;  // Empty for a delete.
};
using Commit = std::vector<Change>;

struct Store {
  const char* name;
  std::function<void(const fs::path&, std::span<const Commit>)> write;
  std::function<size_t(const fs::path&)> scan;  // Gives the bytes in all documents.
};

void Require(bool condition, const std::string& problem) {
  if (condition) return;
  std::fprintf(stderr, "stores: %s\n", problem.c_str());
  std::exit(1);
}

// The table's initial and the id, in an order that keeps new rows together.
std::string KeyOf(std::string_view table, uint64_t id) {
  std::string key(1, table[0]);
  for (int shift = 56; shift >= 0; shift -= 8) key += static_cast<char>(id >> shift);
  return key;
}

std::vector<Commit> ReadCommits(const char* path) {
  std::ifstream file(path);
  simdjson::dom::parser parser;
  std::vector<Commit> commits;
  for (std::string line; std::getline(file, line);) {
    const simdjson::dom::element change = parser.parse(line);
    if (commits.empty() || commits.back().size() == kChangesInCommit) commits.emplace_back();
    const bool is_delete = std::string_view(change["op"]) == "delete";
    commits.back().push_back({KeyOf(change["table"], change["doc"]["id"]),
                              is_delete ? "" : simdjson::minify(change["doc"].value())});
  }
  Require(!commits.empty(), std::string("no changes in ") + path);
  return commits;
}

size_t LiveBytes(std::span<const Commit> commits) {
  std::unordered_map<std::string, size_t> sizes;
  for (const Commit& commit : commits) {
    for (const Change& change : commit) sizes[change.key] = change.doc.size();
  }
  size_t total = 0;
  for (const auto& [key, size] : sizes) total += size;
  return total;
}

void Check(const rocksdb::Status& status) { Require(status.ok(), status.ToString()); }

std::unique_ptr<rocksdb::DB> OpenRocks(const rocksdb::Options& options, const fs::path& folder) {
  rocksdb::DB* db = nullptr;
  Check(rocksdb::DB::Open(options, folder, &db));
  return std::unique_ptr<rocksdb::DB>(db);
}

Store Rocks(const char* name, bool has_vector, rocksdb::CompressionType compression) {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.compression = compression;
  options.allow_concurrent_memtable_write = false;
  if (has_vector) options.memtable_factory = std::make_shared<rocksdb::VectorRepFactory>();
  const auto write = [options](const fs::path& folder, std::span<const Commit> commits) {
    const auto db = OpenRocks(options, folder);
    rocksdb::WriteOptions synced;
    synced.sync = true;
    rocksdb::WriteBatch batch;
    for (const Commit& commit : commits) {
      batch.Clear();
      for (const auto& [key, doc] : commit)
        Check(doc.empty() ? batch.Delete(key) : batch.Put(key, doc));
      Check(db->Write(synced, &batch));
    }
    Check(db->Flush({}));
  };
  const auto scan = [options](const fs::path& folder) {
    const auto db = OpenRocks(options, folder);
    rocksdb::ReadOptions once;
    once.fill_cache = false;
    const std::unique_ptr<rocksdb::Iterator> row(db->NewIterator(once));
    size_t bytes = 0;
    for (row->SeekToFirst(); row->Valid(); row->Next()) bytes += row->value().size();
    Check(row->status());
    return bytes;
  };
  return {name, write, scan};
}

class Sqlite {
 public:
  // Its cache is as large as RocksDB's two memtables, and its log as large as one.
  Sqlite(const fs::path& folder, int page_size) {
    sqlite3_open_v2((folder / "db").c_str(), &db_,
                    SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    Execute("PRAGMA page_size = " + std::to_string(page_size) +
            "; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
            "PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF; PRAGMA cache_size = -131072;"
            "PRAGMA wal_autocheckpoint = " +
            std::to_string((64 << 20) / page_size) +
            "; CREATE TABLE IF NOT EXISTS docs (key BLOB PRIMARY KEY, doc BLOB) WITHOUT ROWID");
  }
  ~Sqlite() {
    while (sqlite3_stmt* statement = sqlite3_next_stmt(db_, nullptr)) sqlite3_finalize(statement);
    sqlite3_close(db_);
  }

  void Write(std::span<const Commit> commits) {
    sqlite3_stmt* put =
        Prepare("INSERT INTO docs VALUES (?1, ?2) ON CONFLICT DO UPDATE SET doc = ?2");
    sqlite3_stmt* remove = Prepare("DELETE FROM docs WHERE key = ?1");
    for (const Commit& commit : commits) {
      Execute("BEGIN");
      for (const auto& [key, doc] : commit) {
        sqlite3_stmt* statement = doc.empty() ? remove : put;
        sqlite3_bind_blob64(statement, 1, key.data(), key.size(), SQLITE_STATIC);
        if (!doc.empty()) sqlite3_bind_blob64(put, 2, doc.data(), doc.size(), SQLITE_STATIC);
        sqlite3_step(statement);
        Check(sqlite3_reset(statement));
      }
      Execute("COMMIT");
    }
  }

  size_t Scan() {
    sqlite3_stmt* rows = Prepare("SELECT key, doc FROM docs");
    size_t bytes = 0;
    while (sqlite3_step(rows) == SQLITE_ROW) bytes += sqlite3_column_bytes(rows, 1);
    return bytes;
  }

 private:
  void Check(int code) {
    if (code != SQLITE_OK) Require(false, sqlite3_errmsg(db_));
  }
  void Execute(const std::string& sql) {
    Check(sqlite3_exec(db_, sql.c_str(), nullptr, nullptr, nullptr));
  }
  sqlite3_stmt* Prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    Check(sqlite3_prepare_v2(db_, sql, -1, &statement, nullptr));
    return statement;
  }

  sqlite3* db_ = nullptr;
};

Store Lite(const char* name, int page_size) {
  return {name,
          [page_size](const fs::path& folder, std::span<const Commit> commits) {
            Sqlite(folder, page_size).Write(commits);
          },
          [page_size](const fs::path& folder) { return Sqlite(folder, page_size).Scan(); }};
}

// The CPU time is that of all threads.
void PrintTime(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t cpu_start = std::clock();
  work();
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  std::printf(" %6.2f / %5.2f", wall.count(),
              static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC);
}

void Measure(const Store& store, std::span<const Commit> commits, size_t live_bytes,
             const fs::path& folder) {
  Require(fs::create_directories(folder), folder.string() + " must not exist yet");
  std::printf("%-28s", store.name);
  PrintTime([&] { store.write(folder, commits); });
  PrintTime([&] { Require(store.scan(folder) == live_bytes, "the scan is wrong"); });
  uintmax_t size = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) size += file.file_size();
  std::printf(" %7ju\n", size >> 20);
  std::fflush(stdout);
  fs::remove_all(folder);
}

}  // namespace

int main(int argc, char** argv) try {
  Require(argc == 3, "usage: stores CHANGES SCRATCH");
  const std::vector<Commit> commits = ReadCommits(argv[1]);
  const size_t live_bytes = LiveBytes(commits);
  std::printf("%zu MiB of live documents. Times are wall / CPU seconds.\n", live_bytes >> 20);
  std::printf("%-28s %14s %14s %7s\n", "", "write", "scan", "MiB");
  for (const Store& store :
       {Rocks("RocksDB, skip list, LZ4", false, rocksdb::kLZ4Compression),
        Rocks("RocksDB, vector, LZ4", true, rocksdb::kLZ4Compression),
        Rocks("RocksDB, vector, unpacked", true, rocksdb::kNoCompression),
        Lite("SQLite, 4 KiB pages", 4 << 10), Lite("SQLite, 16 KiB pages", 16 << 10)})
    Measure(store, commits, live_bytes, argv[2]);
} catch (const std::exception& error) {
  Require(false, error.what());
}
