#include "pipeline/durable/store.h"

#include <fcntl.h>
#include <rocksdb/db.h>
#include <rocksdb/file_system.h>
#include <rocksdb/memtablerep.h>
#include <rocksdb/table.h>
#include <sys/file.h>

#include "pipeline/runtime/descriptor.h"

namespace freshet::durable {
namespace {

// Readers share a lock on the folder while they open its files, and a writer needs it to delete
// one.
Descriptor LockOfFiles(const std::string& path, int how) {
  Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  while (flock(folder.number(), how) != 0 && errno == EINTR) {
  }
  return folder;
}

class SharedFiles final : public rocksdb::FileSystemWrapper {
 public:
  explicit SharedFiles(std::string path)
      : FileSystemWrapper(rocksdb::FileSystem::Default()), path_(std::move(path)) {}

  const char* Name() const override { return "SharedFiles"; }
  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* context) override {
    const Descriptor lock = LockOfFiles(path_, LOCK_EX);
    return FileSystemWrapper::DeleteFile(name, options, context);
  }

 private:
  std::string path_;
};

class NoLog final : public rocksdb::Logger {
 public:
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options OptionsFor(Access access) {
  rocksdb::Options options;
  options.create_if_missing = access == Access::kCreate;
  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
  options.db_host_id.clear();
  options.allow_fallocate = false;
  options.max_file_opening_threads = 1;
  options.max_bgerror_resume_count = 0;
  options.compression = rocksdb::kLZ4Compression;
  // Rows are sorted on their way to a file, by another thread than the one that commits.
  options.allow_concurrent_memtable_write = false;
  if (access != Access::kRead)
    options.memtable_factory = std::make_shared<rocksdb::VectorRepFactory>();
  options.write_buffer_size = size_t{32} << 20;
  options.max_write_buffer_number = 4;
  options.max_background_flushes = 2;
  // A run only writes, so files are merged late: when there are twelve, and then all of them if the
  // newer ones are as large as the oldest.
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.level0_file_num_compaction_trigger = 12;
  options.compaction_options_universal.max_size_amplification_percent = 100;
  rocksdb::BlockBasedTableOptions table;
  table.block_size = size_t{32} << 10;
  table.no_block_cache = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

// Whether what came after the oldest sorted run could replace or delete half of it.
bool MayBeMuchDead(rocksdb::DB& db) {
  std::vector<rocksdb::LiveFileMetaData> files;
  db.GetLiveFilesMetaData(&files);
  if (files.empty()) return false;
  const auto oldest = std::ranges::max_element(files, {}, [](const auto& file) {
    return std::pair(file.level, UINT64_MAX - file.largest_seqno);
  });
  struct {
    uint64_t bytes = 0;
    uint64_t rows = 0;
  } old, newer;
  for (const rocksdb::LiveFileMetaData& file : files) {
    const bool is_old = oldest->level == 0 ? &file == &*oldest : file.level == oldest->level;
    (is_old ? old : newer).bytes += file.size;
    (is_old ? old : newer).rows += is_old ? file.num_entries : file.num_deletions;
  }
  return 2 * newer.bytes > old.bytes || 2 * newer.rows > old.rows;
}

absl::Status Translated(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const std::string cause = status.getState() == nullptr ? status.ToString() : status.getState();
  return status.IsIOError() && !status.IsPathNotFound() ? absl::UnavailableError(cause)
                                                        : absl::DataLossError(cause);
}

}  // namespace

struct Store::Impl {
  std::unique_ptr<rocksdb::Env> files;
  std::unique_ptr<rocksdb::DB> db;
  rocksdb::WriteBatch batch;
  absl::Status health;            // Of the batch.
  bool has_erased_range = false;  // Since the last merge.
};

Store::Store(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Store::~Store() = default;

absl::StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path, Access access) {
  auto impl = std::make_unique<Impl>();
  rocksdb::Options options = OptionsFor(access);
  rocksdb::DB* db = nullptr;
  if (access == Access::kRead) {
    const Descriptor lock = LockOfFiles(path, LOCK_SH);
    RETURN_IF_ERROR(Translated(rocksdb::DB::OpenForReadOnly(options, path, &db)));
  } else {
    impl->files = rocksdb::NewCompositeEnv(std::make_shared<SharedFiles>(path));
    options.env = impl->files.get();
    RETURN_IF_ERROR(Translated(rocksdb::DB::Open(options, path, &db)));
  }
  impl->db.reset(db);
  return std::unique_ptr<Store>(new Store(std::move(impl)));
}

absl::Status Store::Scan(std::string_view first, std::string_view end, const Visitor& visit) const {
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> at(impl_->db->NewIterator(options));
  for (at->Seek(first); at->Valid(); at->Next())
    RETURN_IF_ERROR(visit(at->key().ToStringView(), at->value().ToStringView()));
  return Translated(at->status());
}

absl::Status Store::VerifyFiles() const { return Translated(impl_->db->VerifyChecksum()); }

void Store::Put(std::string_view key, std::string_view value) {
  if (const rocksdb::Status put = impl_->batch.Put(key, value); !put.ok())
    impl_->health = absl::UnavailableError(put.ToString());
}

// These fail only for a key of gigabytes.
void Store::Erase(std::string_view key) { impl_->batch.Delete(key).PermitUncheckedError(); }
void Store::Erase(std::string_view first, std::string_view end) {
  impl_->has_erased_range = true;
  impl_->batch.DeleteRange(first, end).PermitUncheckedError();
}

absl::Status Store::Commit() {
  constexpr size_t kReusedBytes = size_t{64} << 20;
  RETURN_IF_ERROR(impl_->health);
  rocksdb::WriteOptions options;
  options.sync = true;
  impl_->health = Translated(impl_->db->Write(options, &impl_->batch));
  if (impl_->batch.GetDataSize() > kReusedBytes) impl_->batch = rocksdb::WriteBatch();
  impl_->batch.Clear();
  return impl_->health;
}

absl::Status Store::Settle() { return Translated(impl_->db->Flush({})); }

absl::Status Store::ShedDeadRows(bool mostly_added) {
  if (!std::exchange(impl_->has_erased_range, false) &&
      (mostly_added || !MayBeMuchDead(*impl_->db)))
    return absl::OkStatus();
  return Translated(impl_->db->CompactRange({}, nullptr, nullptr));
}

}  // namespace freshet::durable
