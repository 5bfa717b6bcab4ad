// How far one exit of a route has come, in each stream of its source.
//
// A record is passed once the exit has taken it, and settled once no open transaction holds it.
// So the next step has the effect of all that is settled, and of nothing else.
#pragma once

#include <algorithm>
#include <span>

#include "pipeline/runtime/network.h"

namespace freshet {

class Cursor {
 public:
  explicit Cursor(const Route::Exit& exit);

  // Gives the batch's records, but for what earlier runs have used.
  std::span<Record> Enter(Batch& batch);
  // For the last record of each text.
  void Pass(const Record& record) { here_.offset = std::max(here_.offset, record.position.offset); }
  void Settle();
  void Rewind();  // To what is settled.

  Bookmarks TakeSettled();  // Since the last time.
  uint64_t TakenTo(const std::string& origin) const;

 private:
  void NoteHere(Bookmarks& bookmarks);
  void SkipForTablesAhead(std::span<Record> records) const;

  const Route::Exit* exit_;
  std::string origin_;
  Bookmark here_;     // In the current batch.
  Bookmarks passed_;  // In earlier ones.
  Bookmarks settled_;
  std::map<std::string, uint64_t> taken_;
};

}  // namespace freshet
