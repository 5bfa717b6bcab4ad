#include "expr/json/careful_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <cmath>
#include <vector>

#include "dbsp/value/shape.h"
#include "expr/json/reader.h"
#include "expr/json/writer.h"

namespace freshet {
namespace {

bool IsWholeDigits(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

// RapidJSON's handler. Returning false stops the parse.
class EventBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, EventBuilder> {
 public:
  EventBuilder(size_t max_depth, size_t envelopes, Fractions fractions)
      : max_depth_(max_depth), envelopes_(envelopes), fractions_(fractions) {}

  bool Null() { return Push(Value()); }
  bool Bool(bool truth) { return Push(Value::Bool(truth)); }
  bool RawNumber(const char* start, size_t size, bool /*copy*/) {
    const std::string_view digits(start, size);
    if (fractions_ == Fractions::kText && !IsWholeDigits(digits)) return Push(Value::Text(digits));
    if (fractions_ == Fractions::kAsWritten && !IsWholeDigits(digits)) {
      const std::optional<Decimal> exact = Decimal::Parse(digits);
      if (exact && exact->ToString() == digits) return Push(Value::Of(*exact));
    }
    return Push(ParseNumber(digits));
  }
  bool String(const char* start, size_t size, bool /*copy*/) {
    if (!IsUtf8({start, size})) return Push(Invalid("a string holds half of a surrogate pair"));
    return Push(Value::Text({start, size}));
  }
  bool StartArray() {
    return ++depth_ <= max_depth_ + envelopes_ ||
           Push(Invalid("nesting is deeper than ", max_depth_,
                        " levels; --max-depth raises this limit"));
  }
  bool StartObject() { return StartArray(); }
  bool EndArray(size_t size) { return Close(size, Value::List(std::span(stack_).last(size))); }
  bool EndObject(size_t size) {
    ObjectBuilder object;
    for (size_t i = stack_.size() - 2 * size; i < stack_.size(); i += 2)
      object.Set(stack_[i], stack_[i + 1]);
    return Close(2 * size, object.Finish());
  }

  const absl::Status& refusal() const { return refusal_; }
  const Value& root() const { return stack_.back(); }

 private:
  bool Push(absl::StatusOr<Value> value) {
    refusal_ = value.status();
    if (value.ok()) stack_.push_back(*std::move(value));
    return refusal_.ok();
  }
  bool Close(size_t parts, Value container) {
    --depth_;
    stack_.resize(stack_.size() - parts);
    return Push(std::move(container));
  }

  size_t max_depth_;
  size_t envelopes_;
  Fractions fractions_;
  size_t depth_ = 0;
  std::vector<Value> stack_;
  absl::Status refusal_;
};

}  // namespace

absl::StatusOr<Value> ReadCarefully(std::string_view text, size_t max_depth, size_t envelopes,
                                    Fractions fractions) {
  EventBuilder builder(max_depth, envelopes, fractions);
  rapidjson::MemoryStream stream(text.data(), text.size());
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(stream, builder);
  RETURN_IF_ERROR(builder.refusal());
  // RapidJSON takes a NUL byte for the end of the text.
  const size_t stop = result.IsError() ? result.Offset() : stream.Tell();
  if (stop < text.size() && text[stop] == '\0') {
    return Invalid("a NUL byte at byte ", stop + 1,
                   "; if the input is UTF-16, convert it to UTF-8");
  }
  if (!result.IsError()) return builder.root();
  if (stop >= text.size()) return Invalid("not valid JSON: the text ends too soon");
  if (result.Code() == rapidjson::kParseErrorDocumentRootNotSingular && text[stop - 1] == '\r') {
    return Invalid("lines end in CR alone; save the input with LF or CRLF line ends");
  }
  std::string cause = rapidjson::GetParseError_En(result.Code());
  cause.front() = absl::ascii_tolower(cause.front());
  cause.pop_back();  // The full stop.
  return Invalid("not valid JSON at byte ", stop + 1, ": ", cause);
}

absl::StatusOr<Value> ParseNumber(std::string_view text) {
  if (IsWholeDigits(text)) {
    int64_t small = 0;
    if (absl::SimpleAtoi({text.data(), text.size()}, &small)) return Value::Int(small);
    if (const std::optional<Decimal> large = Decimal::Parse(text)) return Value::Of(*large);
    return Invalid("the integer ", Quote(text), " has more than ", Decimal::kMaxDigits, " digits");
  }
  double real = 0;
  if (text.find_first_not_of("0123456789+-.eE") != text.npos ||
      !absl::SimpleAtod({text.data(), text.size()}, &real)) {
    return Invalid(Quote(text), " is not a number");
  }
  if (!std::isfinite(real))
    return Invalid("the number ", Quote(text), " is too large for a double");
  return Value::Double(real);
}

}  // namespace freshet
