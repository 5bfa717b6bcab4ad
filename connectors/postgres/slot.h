// What a source keeps on the server: a replication slot, and publications that are named after it.
#pragma once

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/wire.h"

namespace freshet::postgres {

class Slot {
 public:
  // `publication` is the user's own, or empty.
  static Slot Lasting(const std::string& state_id, const std::string& stage,
                      std::string publication);
  static Slot Temporary(const Connection& replication, std::string publication);

  const std::string& name() const { return name_; }
  bool is_temporary() const { return is_temporary_; }
  Names publications() const;

  // Whether it can still give all that follows this place in the log.
  absl::StatusOr<bool> Holds(Lsn lsn, Connection& sql) const;
  // Makes the publications anew, or checks the user's. They must be older than the slot.
  absl::Status Publish(const Catalog& catalog, Connection& sql) const;
  // Makes it anew, and leaves open a transaction that sees all before the place that it gives.
  absl::StatusOr<Lsn> Create(Connection& replication, Connection& sql) const;
  absl::Status StartStream(Lsn from, Connection& replication) const;

  // A publication cannot be temporary. This drops those of this slot if it is, and those that were
  // left by runs that were killed.
  void Sweep(Connection& sql) const;

 private:
  Slot(std::string name, bool is_temporary, std::string publication)
      : name_(std::move(name)), is_temporary_(is_temporary), given_(std::move(publication)) {}

  absl::Status CheckGiven(const Catalog& catalog, Connection& sql) const;

  std::string name_;
  bool is_temporary_;
  std::string given_;
};

}  // namespace freshet::postgres
