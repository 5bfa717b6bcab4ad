// A plugin in a shared library, of any kind.
#pragma once

#include "pipeline/plugins/registry.h"
#include "plugins/library/call.h"
#include "plugins/library/loader.h"

namespace freshet {

PluginType LibraryType(std::shared_ptr<Libraries> libraries);

// Each method is for the kinds that have its function.
class LibraryInstance final : public Transformer {
 public:
  LibraryInstance(Export from, void* state) : export_(std::move(from)), state_(state) {}
  LibraryInstance(const LibraryInstance&) = delete;
  LibraryInstance& operator=(const LibraryInstance&) = delete;
  ~LibraryInstance() override;

  // Starts a plugin that is known to be in a library.
  static absl::StatusOr<LibraryInstance*> Of(Plugin& plugin);

  PluginMetadata metadata() const override { return export_.metadata(); }
  absl::Status Health() override;
  void Transform(const Attempt& attempt) override;
  absl::Status Flush() override;

  // Until it fails, has no more, or is stopped.
  absl::Status Work(const LibraryCall::Take& publish, const std::stop_token& stop);

  // The path itself if it is a resource, or else those under it.
  absl::StatusOr<std::vector<std::string>> ResourcesAt(const std::string& path);
  absl::Status BeginRead(freshet_read& read);
  // False at the end.
  absl::StatusOr<bool> ReadMore(freshet_read& read, const LibraryCall::Take& take);
  void EndRead(freshet_read& read);

 private:
  absl::Status CallIfThere(freshet_status (*function)(void*, freshet_call*));

  const Export export_;
  void* const state_;
  std::mutex turn_;
  int64_t messages_ = 0;
};

}  // namespace freshet
