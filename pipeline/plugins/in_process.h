// Transformers that are functions in this program: the built-in ones, and an embedder's.
#pragma once

#include "expr/path/path.h"
#include "pipeline/plugins/registry.h"

namespace freshet {

// Appends what a document becomes. A failure is tried again only if it is absl::UnavailableError.
// A line that is no JSON object or list comes as text, and text that is made of it is a line again.
using TransformFunction =
    std::function<absl::Status(const Value& doc, std::vector<Value>& outputs)>;

struct InProcessTransformer {
  std::string name;
  std::function<absl::StatusOr<TransformFunction>(const Settings& settings)> make;
  std::vector<std::string> settings;
  std::vector<std::string> secrets;  // Among those.
  bool is_thread_safe = false;       // Otherwise its calls take turns.
  bool hides_fields = false;         // Those of its setting `fields`.
  std::string version = "1.0.0";
};

// For the whole process, before any spec that names it is read. Refuses a name that is taken.
absl::Status RegisterTransformer(InProcessTransformer transformer);

std::vector<InProcessTransformer> BuiltInTransformers();
// Their setting `fields`.
absl::StatusOr<std::vector<expr::Path>> ReadFieldsToEdit(const Settings& settings);
std::vector<std::string> InProcessNames();
PluginMetadata InProcessMetadata(const std::string& name);  // There must be such a one.
PluginType InProcessType();

}  // namespace freshet
