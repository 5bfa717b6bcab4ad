#include "pipeline/spec/operator/wiring.h"

#include <algorithm>

#include "expr/json/writer.h"

namespace freshet::kubernetes {
namespace {

bool ReadsViewOf(const Controller& reader, const Controller& writer) {
  return writer.target.is_view() &&
         std::ranges::any_of(reader.inputs, [&](const Controller::Input& input) {
           return !input.is_one_shot && input.collection == writer.target;
         });
}

}  // namespace

absl::StatusOr<Wiring> Wiring::Of(const std::vector<Controller>& controllers) {
  std::vector<const Controller*> writers;
  writers.reserve(controllers.size());
  for (const Controller& each : controllers) writers.push_back(&each);
  std::ranges::stable_sort(writers, {}, &Controller::patches);

  Wiring wiring;
  for (const Controller* writer : writers) {
    for (const Controller& reader : controllers) {
      if (!ReadsViewOf(reader, *writer)) continue;
      if (std::set<const Controller*> passed; !wiring.Reaches(&reader, writer, passed)) {
        wiring.edges_.emplace(writer, &reader);
      } else if (!writer->patches) {
        return writer->written_target.Refuse(
            "controller ", Quote(writer->name.text), " updates the view ",
            Quote(writer->target.kind),
            ", which its own input depends on; make it a Patcher, or give it another view");
      }
    }
  }
  return wiring;
}

bool Wiring::Reaches(const Controller* from, const Controller* to,
                     std::set<const Controller*>& passed) const {
  if (from == to) return true;
  if (!passed.insert(from).second) return false;
  for (auto edge = edges_.lower_bound({from, nullptr}); edge != edges_.end() && edge->first == from;
       ++edge) {
    if (Reaches(edge->second, to, passed)) return true;
  }
  return false;
}

}  // namespace freshet::kubernetes
