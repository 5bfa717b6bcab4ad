// Which controller sees whose output.
//
// Controllers may form cycles through their views, and plans may not. So where a Patcher closes a
// cycle, the reader sees the view without that patch. Earlier controllers in the file win: of two
// that read and patch one view, the second sees the first's patch, and not the reverse.
#pragma once

#include <set>

#include "pipeline/spec/operator/controllers.h"

namespace freshet::kubernetes {

class Wiring {
 public:
  // Refuses a cycle of Updaters. The controllers must stay where they are.
  static absl::StatusOr<Wiring> Of(const std::vector<Controller>& controllers);

  bool Sees(const Controller& reader, const Controller& writer) const {
    return edges_.contains({&writer, &reader});
  }

 private:
  bool Reaches(const Controller* from, const Controller* to,
               std::set<const Controller*>& passed) const;

  std::set<std::pair<const Controller*, const Controller*>> edges_;  // From writer to reader.
};

}  // namespace freshet::kubernetes
