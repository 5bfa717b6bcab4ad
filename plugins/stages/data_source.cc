// A source of the documents in a data source's resources, one resource after another.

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

  absl::StatusOr<State> Read(Batch& batch) override {
    if (next_ == paths_.size()) return State::kEnded;
    batch.file = Cat(plugin_.name(), ":", paths_[next_]);
    batch.stream = next_;
    batch.layout = nullptr;
    if (const absl::Status read = ReadBytes(batch); !read.ok())
      return absl::UnavailableError(plugin_.Signed(Cat(paths_[next_], ": ", MessageOf(read))));
    RETURN_IF_ERROR(splitter_->Cut(batch));
    if (batch.ends_stream) {
      bytes_.reset();
      ++next_;
    }
    return State::kFlowing;
  }

 private:
  absl::Status ReadBytes(Batch& batch) {
    if (bytes_ == nullptr) {
      const plan::Offer offer = targets_.empty() ? plan::Offer() : targets_[0].offer;
      ASSIGN_OR_RETURN(Resource resource, OpenResource(*instance_, paths_[next_], offer,
                                                       options_.json.max_size.bytes));
      bytes_ = std::move(resource.bytes);
      if (resource.is_csv && !options_.encoding.empty())
        bytes_ = InUtf8(options_.encoding, std::move(bytes_));
      splitter_ = (resource.is_csv ? options_.csv : options_.json).NewSplitter(targets_);
    }
    ASSIGN_OR_RETURN(const std::optional<size_t> count, bytes_->Read(splitter_->Room()));
    batch.ends_stream = count == 0;
    batch.ends_stream ? splitter_->End() : splitter_->Filled(*count);
    return absl::OkStatus();
  }

  Plugin& plugin_;
  const DataSourceOptions options_;
  const Targets targets_;
  LibraryInstance* instance_ = nullptr;
  std::vector<std::string> paths_;
  size_t next_ = 0;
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
