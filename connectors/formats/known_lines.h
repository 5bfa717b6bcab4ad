// The kinds of line that a stream has had, each with a stencil that reads more of its kind.
//
// Learning is rationed, and a stream on which the stencils mostly fail is left to the parser for a
// while. Neither changes what a line is read as.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "expr/json/stencil.h"
#include "pipeline/runtime/source.h"

namespace freshet {

class KnownLines {
 public:
  // If a stencil fits the record's text: sets its kind, op, table and problem, and the stencil's
  // parts, and gives the stencil. Otherwise null.
  Stencil* Read(Record& record, std::span<Value> parts);
  // For a record that Read() could not read, and the parser could. `make` gives its kind's stencil.
  void Learn(const Record& record, const std::function<Stencil()>& make);

 private:
  struct Kind {
    Record::Kind kind;
    Change::Op op;
    uint32_t table;
    std::string problem;
    Stencil stencil;
  };

  std::vector<Kind> kinds_;  // The frequent ones drift to the front.
  int64_t lines_ = 0;
  int64_t lessons_ = 0;
  int64_t misses_ = 0;  // Lately, less the hits.
  int64_t rest_until_ = 0;
};

}  // namespace freshet
