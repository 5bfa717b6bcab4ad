// A source of the documents in a data source's resources, one resource after another.

#include "connectors/file/file_note.h"
#include "connectors/formats/csv/key_types.h"
#include "dbsp/value/digest.h"
#include "dbsp/value/shape.h"
#include "plugins/stages/modules.h"
#include "plugins/stages/resource.h"

namespace freshet {
namespace {

struct DataSourceOptions {
  std::string path;
  std::string encoding;
  Format json;
  Format csv;
};

class DataSource final : public Source {
 public:
  DataSource(Plugin& plugin, DataSourceOptions options, Targets targets)
      : plugin_(plugin), options_(std::move(options)), targets_(std::move(targets)) {}

  absl::Status Open() {
    if (!plugin_.is_active()) return absl::OkStatus();
    ASSIGN_OR_RETURN(instance_, LibraryInstance::Of(plugin_));
    absl::StatusOr<std::vector<std::string>> paths = instance_->ResourcesAt(options_.path);
    if (!paths.ok()) return plugin_.Signed(paths.status());
    paths_ = *std::move(paths);
    return absl::OkStatus();
  }

  bool can_read_again() const override { return true; }

  void NoteHeldKeys(const KeysOfTable& keys_of) override {
    SettleAsHeldKeys(options_.csv, targets_, keys_of);
  }

  absl::Status Resume(SourceHistory& history) override {
    for (const std::string& path : paths_) {
      Start& start = starts_.emplace_back(Start{NewOrigin()});
      for (const auto& [origin, bookmark] : history.bookmarks) {
        if (!Equal(FieldOf(bookmark.note, "resource"), Value::Text(NameOf(path)))) continue;
        const absl::StatusOr<bool> fits = StartsAsNoted(path, bookmark.note);
        if (!fits.ok()) return Failure(path, fits.status());
        (*fits ? history.taken : history.obsolete).push_back(origin);
        start = *fits ? Start{origin, bookmark.offset} : Start{start.origin, 0, true};
        if (*fits) break;
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<State> Read(Batch& batch) override {
    if (next_ == paths_.size()) return State::kEnded;
    batch.file = NameOf(paths_[next_]);
    batch.stream = next_;
    batch.layout = nullptr;
    if (const absl::Status read = ReadBytes(batch); !read.ok()) return Failure(paths_[next_], read);
    if (!starts_.empty()) Sign(starts_[next_], batch);
    RETURN_IF_ERROR(splitter_->Cut(batch));
    if (batch.ends_stream) {
      bytes_.reset();
      ++next_;
    }
    return State::kFlowing;
  }

 private:
  // Where a resource is taken up, with stored state.
  struct Start {
    std::string origin;
    uint64_t used = 0;
    bool has_changed = false;
  };

  std::string NameOf(const std::string& path) const { return Cat(plugin_.name(), ":", path); }
  absl::Status Failure(const std::string& path, const absl::Status& cause) const {
    return absl::UnavailableError(plugin_.Signed(Cat(path, ": ", MessageOf(cause))));
  }

  absl::StatusOr<Resource> OpenAt(const std::string& path) const {
    const plan::Offer offer = targets_.empty() ? plan::Offer() : targets_[0].offer;
    ASSIGN_OR_RETURN(Resource resource,
                     OpenResource(*instance_, path, offer, options_.json.max_size.bytes));
    if (resource.is_csv && !options_.encoding.empty())
      resource.bytes = InUtf8(options_.encoding, std::move(resource.bytes));
    return resource;
  }

  // A resource can only be read from its start, so that is how it is checked.
  absl::StatusOr<bool> StartsAsNoted(const std::string& path, const Value& note) const {
    ASSIGN_OR_RETURN(const Resource resource, OpenAt(path));
    RunningDigest digest;
    std::vector<char> room(size_t{64} << 10);
    for (auto left = static_cast<size_t>(FieldOf(note, "size").as_int()); left > 0;) {
      ASSIGN_OR_RETURN(const std::optional<size_t> count, resource.bytes->Read(room));
      const size_t noted = std::min(count.value_or(0), left);
      if (noted == 0) return false;
      digest.Add({room.data(), noted});
      left -= noted;
    }
    return digest.SoFar() == FieldOf(note, "digest").as_text();
  }

  void Sign(Start& start, Batch& batch) const {
    batch.origin = start.origin;
    batch.used = start.used;
    batch.note = MakeObject({{"resource", Value::Text(batch.file)},
                             {"size", Value::Int(size_)},
                             {"digest", Value::Text(digest_->SoFar())}});
    if (!std::exchange(start.has_changed, false)) return;
    batch.records.push_back(
        {.kind = Record::kWarning,
         .problem = "it has changed since the last run; reading it from its start"});
  }

  absl::Status ReadBytes(Batch& batch) {
    if (bytes_ == nullptr) {
      ASSIGN_OR_RETURN(Resource resource, OpenAt(paths_[next_]));
      bytes_ = std::move(resource.bytes);
      splitter_ = (resource.is_csv ? options_.csv : options_.json).NewSplitter(targets_);
      digest_ = std::make_unique<RunningDigest>();
      size_ = 0;
    }
    const std::span<char> room = splitter_->Room();
    ASSIGN_OR_RETURN(const std::optional<size_t> read, bytes_->Read(room));
    const size_t count = read.value_or(0);
    batch.ends_stream = count == 0;
    batch.ends_stream ? splitter_->End() : splitter_->Filled(count);
    if (!starts_.empty()) digest_->Add({room.data(), count});
    size_ += static_cast<int64_t>(count);
    return absl::OkStatus();
  }

  Plugin& plugin_;
  const DataSourceOptions options_;
  const Targets targets_;
  LibraryInstance* instance_ = nullptr;
  std::vector<std::string> paths_;
  std::vector<Start> starts_;  // By path.
  size_t next_ = 0;
  int64_t size_ = 0;  // Of that one, so far.
  std::unique_ptr<RunningDigest> digest_;
  std::unique_ptr<ByteStream> bytes_;
  std::unique_ptr<Splitter> splitter_;
};

// Only a batch of CSV has a layout.
class JsonOrCsv final : public Transform {
 public:
  JsonOrCsv(const DataSourceOptions& options, const Targets& targets)
      : json_(options.json.Decoding().transform(targets)),
        csv_(options.csv.Decoding().transform(targets)) {}

  void Apply(Batch& batch) override { (batch.layout == nullptr ? json_ : csv_)->Apply(batch); }

 private:
  std::unique_ptr<Transform> json_;
  std::unique_ptr<Transform> csv_;
};

}  // namespace

absl::StatusOr<Module> DataSourceModule(const StageSpec& stage, Plugin& plugin,
                                        const Format& limits) {
  std::vector<std::string> known = Format::SettingsOf("csv");
  known.insert(known.end(), {"plugin", "path", "encoding", "max-size"});
  ASSIGN_OR_RETURN(const Settings settings, Settings::Of(stage, known));
  DataSourceOptions options{.json = limits};
  RETURN_IF_ERROR(ReadSizeLimit(stage, settings, options.json.max_size));
  options.json.name = "json";
  options.csv = options.json;
  options.csv.name = "csv";
  RETURN_IF_ERROR(options.csv.Read(settings));
  if (const Located* path = settings.Find("path")) options.path = path->text;
  RETURN_IF_ERROR(ReadEncoding(settings, options.encoding));
  Module module{.gives = Carries::kRows};
  module.transform = [options](const Targets& targets) {
    return std::make_unique<JsonOrCsv>(options, targets);
  };
  module.source = [&plugin,
                   options](const Targets& all) -> absl::StatusOr<std::unique_ptr<Source>> {
    auto source = std::make_unique<DataSource>(plugin, options, all);
    RETURN_IF_ERROR(source->Open());
    return source;
  };
  return module;
}

}  // namespace freshet
