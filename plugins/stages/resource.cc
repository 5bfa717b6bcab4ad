#include "plugins/stages/resource.h"

#include <algorithm>
#include <deque>
#include <set>

#include "expr/json/reader.h"
#include "expr/json/writer.h"
#include "expr/path/path.h"

namespace freshet {
namespace {

// Bytes that are made a piece at a time.
class PiecewiseBytes : public ByteStream {
 public:
  absl::StatusOr<std::optional<size_t>> Read(std::span<char> room) final {
    if (given_ == pending_.size()) {
      pending_.clear();
      given_ = 0;
      while (more_.value_or(false) && pending_.size() < room.size()) more_ = AppendMore(pending_);
      if (pending_.empty()) RETURN_IF_ERROR(more_.status());
    }
    const size_t count = pending_.copy(room.data(), room.size(), given_);
    given_ += count;
    return count;
  }

 protected:
  virtual absl::StatusOr<bool> AppendMore(std::string& bytes) = 0;  // False at the end.

 private:
  std::string pending_;
  size_t given_ = 0;
  absl::StatusOr<bool> more_ = true;
};

class LibraryRead final : public PiecewiseBytes {
 public:
  explicit LibraryRead(LibraryInstance& instance) : instance_(instance) {}
  LibraryRead(const LibraryRead&) = delete;
  LibraryRead& operator=(const LibraryRead&) = delete;
  ~LibraryRead() override {
    if (has_begun_) instance_.EndRead(read_);
  }

  absl::Status Begin(const std::string& path, const std::string& cursor, const plan::Offer& offer) {
    for (const auto& [field, op, value] : offer.selects)
      steps_.push_back({FRESHET_SELECT, Keep(field), Keep(op), Keep(ToJson(value))});
    if (offer.fields) {
      for (const std::string& field : *offer.fields) fields_.push_back(Keep(field));
      steps_.push_back(
          {.kind = FRESHET_PROJECT, .fields = fields_.data(), .field_count = fields_.size()});
    }
    read_ = {Keep(path), Keep(cursor), steps_.data(), steps_.size()};
    RETURN_IF_ERROR(instance_.BeginRead(read_));
    has_begun_ = true;
    if (read_.form < FRESHET_DOCUMENTS || read_.form > FRESHET_PAGE)
      return Invalid("the read has the unknown form ", read_.form);
    return absl::OkStatus();
  }

  const freshet_read& read() const { return read_; }
  static std::unique_ptr<ByteStream> Unpack(std::unique_ptr<LibraryRead> self) {
    const char* name = self->read_.is_gzip != 0 ? ".gz" : "";
    return Unpacked(name, std::move(self));
  }

 private:
  freshet_bytes Keep(std::string text) { return BytesOf(texts_.emplace_back(std::move(text))); }

  absl::StatusOr<bool> AppendMore(std::string& bytes) override {
    return instance_.ReadMore(read_, [&](std::string_view result) {
      const size_t start = bytes.size();
      bytes += result;
      if (read_.form != FRESHET_DOCUMENTS) return true;
      // Both are space in JSON, and neither is valid in its text.
      std::ranges::replace(std::span(bytes).subspan(start), '\n', '\r');
      bytes += '\n';
      return true;
    });
  }

  LibraryInstance& instance_;
  freshet_read read_{};
  bool has_begun_ = false;
  std::deque<std::string> texts_;
  std::vector<freshet_bytes> fields_;
  std::vector<freshet_step> steps_;
};

class Pages final : public PiecewiseBytes {
 public:
  using BeginAt =
      std::function<absl::StatusOr<std::unique_ptr<LibraryRead>>(const std::string& cursor)>;

  Pages(std::unique_ptr<LibraryRead> first, BeginAt begin_at, size_t most_bytes)
      : page_(std::move(first)), begin_at_(std::move(begin_at)), most_bytes_(most_bytes) {}

 private:
  absl::StatusOr<std::string> ReadWhole(ByteStream& bytes) const {
    std::string text;
    for (std::string chunk(size_t{64} << 10, 0); text.size() <= most_bytes_;) {
      ASSIGN_OR_RETURN(const std::optional<size_t> count, bytes.Read(chunk));
      if (count == 0) return text;
      text.append(chunk, 0, count.value_or(0));
    }
    return absl::OutOfRangeError(Cat("a page is longer than ", most_bytes_,
                                     " bytes; the stage's max-size raises this limit"));
  }

  absl::StatusOr<bool> AppendMore(std::string& bytes) override {
    if (page_ == nullptr) {
      ASSIGN_OR_RETURN(page_, begin_at_(cursor_));
    }
    const freshet_read& read = page_->read();
    if (read.items_path == nullptr || read.cursor_path == nullptr)
      return Invalid("a page needs items_path and cursor_path");
    ASSIGN_OR_RETURN(const expr::Path items_path, expr::Path::Parse(read.items_path));
    ASSIGN_OR_RETURN(const expr::Path cursor_path, expr::Path::Parse(read.cursor_path));
    ASSIGN_OR_RETURN(const std::string text, ReadWhole(*LibraryRead::Unpack(std::move(page_))));
    ASSIGN_OR_RETURN(const Value page, ParseJson(text));
    const Value* items = items_path.First(page);
    if (items == nullptr || !items->is_list())
      return Invalid("a page has no list at ", items_path.ToString());
    for (const Value& item : items->items()) bytes += Cat(ToJson(item), "\n");
    const Value* cursor = cursor_path.First(page);
    if (cursor == nullptr || cursor->is_null()) return false;
    cursor_ = ToJson(*cursor);
    if (!followed_.insert(cursor_).second) return Invalid("a page leads to one that has been read");
    return true;
  }

  std::unique_ptr<LibraryRead> page_;
  BeginAt begin_at_;
  size_t most_bytes_;
  std::string cursor_;
  std::set<std::string> followed_;
};

}  // namespace

absl::StatusOr<Resource> OpenResource(LibraryInstance& instance, const std::string& path,
                                      const plan::Offer& offer, size_t most_bytes) {
  const auto begin_at =
      [&instance, path,
       offer](const std::string& cursor) -> absl::StatusOr<std::unique_ptr<LibraryRead>> {
    auto read = std::make_unique<LibraryRead>(instance);
    RETURN_IF_ERROR(read->Begin(path, cursor, offer));
    return read;
  };
  ASSIGN_OR_RETURN(std::unique_ptr<LibraryRead> first, begin_at(""));
  const int32_t form = first->read().form;
  if (form == FRESHET_PAGE)
    return Resource{std::make_unique<Pages>(std::move(first), begin_at, most_bytes)};
  return Resource{LibraryRead::Unpack(std::move(first)), form == FRESHET_CSV};
}

}  // namespace freshet
