#include "cluster/library/fragments.h"

#include <exception>

#include "cluster/part.h"
#include "expr/json/writer.h"

// NOLINTBEGIN(readability-identifier-naming): these are the names of C.
struct freshet_part {
  std::unique_ptr<freshet::cluster::Part> part;
  freshet::cluster::Parcel taken;
};

namespace freshet::cluster {
namespace {

thread_local std::string last_text;

// No exception may cross into C.
bool Succeeds(const auto& work) {
  try {
    const absl::Status status = work();
    if (!status.ok()) last_text = MessageOf(status);
    return status.ok();
  } catch (const std::exception& failure) {
    last_text = failure.what();
    return false;
  }
}

absl::Status DescribeRequested(const char* json) {
  ASSIGN_OR_RETURN(const Value request, ParseJson(json));
  ASSIGN_OR_RETURN(const std::unique_ptr<Job> job, Job::Plan(Request::From(request)));
  last_text = ToJson(job->Describe());
  return absl::OkStatus();
}

// `open` takes the job, and gives a part or fails.
freshet_part* OpenPart(const char* json, const auto& open) {
  auto handle = std::make_unique<freshet_part>();
  const auto work = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const Value description, ParseJson(json));
    ASSIGN_OR_RETURN(std::unique_ptr<Job> job, Job::FromDescription(description));
    ASSIGN_OR_RETURN(handle->part, open(std::move(job)));
    return absl::OkStatus();
  };
  return Succeeds(work) ? handle.release() : nullptr;
}

using Opened = absl::StatusOr<std::unique_ptr<Part>>;

}  // namespace

extern "C" {

const char* freshet_failure() { return last_text.c_str(); }

const char* freshet_plan(const char* request) {
  return Succeeds([&] { return DescribeRequested(request); }) ? last_text.c_str() : nullptr;
}

freshet_part* freshet_open_source(const char* job, uint32_t source, const char* file,
                                  uint32_t shards) {
  return OpenPart(job, [&](std::unique_ptr<Job> own) -> Opened {
    if (source >= own->sources().size()) return Invalid("the job has no source ", source);
    if (shards == 0) return Invalid("there must be a shard");
    return OpenSource(std::move(own), source, file, shards);
  });
}

freshet_part* freshet_open_fragment(const char* job, uint32_t fragment, uint32_t shards,
                                    uint32_t first, uint32_t end) {
  return OpenPart(job, [&](std::unique_ptr<Job> own) -> Opened {
    if (fragment >= own->cut().fragments) return Invalid("the job has no fragment ", fragment);
    if (first >= end || end > shards)
      return Invalid("from ", first, " to ", end, " is no range of ", shards, " shards");
    return OpenFragment(std::move(own), fragment, {shards, first, end});
  });
}

void freshet_close(freshet_part* part) { delete part; }

bool freshet_push(freshet_part* part, uint32_t shard, const char* data, size_t size) {
  return Succeeds([&] { return part->part->Push(shard, {data, size}); });
}

bool freshet_finish(freshet_part* part, int64_t step) {
  return Succeeds([&] { return part->part->Finish(step); });
}

bool freshet_compact(freshet_part* part, uint32_t shard, const char* data, size_t size) {
  return Succeeds([&] { return part->part->Compact(shard, {data, size}); });
}

bool freshet_next(freshet_part* part, freshet_parcel* parcel) {
  Parcels& parcels = part->part->parcels();
  if (parcels.empty()) return false;
  const Parcel& taken = part->taken = std::move(parcels.front());
  parcels.pop_front();
  *parcel = {taken.to, taken.shard, taken.is_kept, taken.bytes.data(), taken.bytes.size()};
  return true;
}

int64_t freshet_errors(const freshet_part* part) { return part->part->errors(); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace freshet::cluster
