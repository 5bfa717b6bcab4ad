#include "cli/server/rejections.h"

#include "expr/json/writer.h"

namespace freshet::cli::server {

void Rejections::Add(Error error) {
  constexpr size_t kMostKept = 100;
  constexpr size_t kLongestRecord = 2000;
  if (error.record.is_text())
    error.record = Value::Text(Shortened(error.record.as_text(), kLongestRecord));
  const std::scoped_lock lock(mutex_);
  newest_.push_front(error.ToValue());
  if (newest_.size() > kMostKept) newest_.pop_back();
}

void Rejections::AddOfRequest(const Error& error) {
  Add(error);
  const std::scoped_lock lock(mutex_);
  ++counts_[error.stage];
}

Value Rejections::Newest() const {
  const std::scoped_lock lock(mutex_);
  return Value::List(std::vector(newest_.begin(), newest_.end()));
}

int64_t Rejections::CountOfRequests(const std::string& table) const {
  const std::scoped_lock lock(mutex_);
  return counts_.contains(table) ? counts_.at(table) : 0;
}

}  // namespace freshet::cli::server
