#include <algorithm>
#include <cstdlib>

#include "cli/inputs.h"
#include "cli/server/listener.h"
#include "cli/server/routes.h"

namespace freshet::cli {
namespace {

class ServerConsole final : public Console {
 public:
  explicit ServerConsole(server::Service& service) : service_(service) {}

  void OnRejected(const Error& error) override {
    Console::OnRejected(error);
    service_.rejections.Add(error);
  }
  void OnProgress(const RunSummary& so_far) override {
    service_.figures.NoteStep(so_far.last_step_time);
  }

 private:
  server::Service& service_;
};

absl::StatusOr<Job> StartEngine(Spec spec, const Arguments& arguments, Console& console) {
  if (!arguments.inputs.empty()) RETURN_IF_ERROR(AddStagesOfInputs(arguments, spec));
  RETURN_IF_ERROR(CheckInputFlags(arguments, spec));
  // Sources know their tables by position, so those go before any that can be dropped.
  std::ranges::stable_partition(spec.tables,
                                [](const TableSpec& table) { return !table.inputs.empty(); });
  const EngineOptions options{.views = spec.ViewNames(),
                              .attachable = true,
                              .durable = !arguments.state.empty(),
                              .timed = true};
  return Job::Start(std::move(spec), arguments, options, console, true);
}

absl::StatusOr<ExitStatus> Listen(Job& job, server::Service& service,
                                  const server::Address& address, const server::Guard& guard) {
  ASSIGN_OR_RETURN(const auto listener,
                   server::Listener::Open(address, service.settings, [&](server::Request& request) {
                     return server::Dispatch(service, guard, request);
                   }));
  ServerConsole console(service);
  console.Say(Cat("listening at ", listener->url()));
  if (!address.is_loopback() && service.settings.tls_cert.empty())
    console.OnWarning(
        "tokens and data cross the network in the clear; --tls-cert and --tls-key prevent that");
  Outlet outlet = Outlet::To(service.board);
  outlet.reads_errors = outlet.is_transient = true;
  const absl::Status served = job.Serve(console, outlet, service.desk).status();
  service.desk.Close();
  service.board.Close();
  const ExitStatus status = served.ok() ? kDone : ExitStatusOf(served, console);
  if (listener->Stop()) return status;
  // All is stored. What remains are idle or stalled connections, which nothing can interrupt.
  job.engine().plugins().CloseAll();
  std::_Exit(status);
}

}  // namespace

absl::StatusOr<ExitStatus> ServeCommand(const Arguments& arguments, const ServeArguments& serving,
                                        Console& console) {
  const std::optional<server::Address> address = server::Address::Parse(serving.listen);
  if (!address || address->port < 0)
    return Invalid("--listen ", serving.listen, ": give HOST:PORT, such as 127.0.0.1:7420");
  ASSIGN_OR_RETURN(const server::Guard guard, server::Guard::For(*address, serving));
  ASSIGN_OR_RETURN(const Spec in_file, LoadIfNamed(arguments));
  Spec spec = in_file;
  server::Amendments amendments(in_file);
  server::Receipts receipts;
  std::shared_ptr<durable::Archive> archive;
  if (!arguments.state.empty()) {
    ASSIGN_OR_RETURN(archive, durable::Archive::Open(arguments.state, durable::Access::kCreate));
    ASSIGN_OR_RETURN(spec, amendments.Restore(*archive, Announce));
    RETURN_IF_ERROR(receipts.Read(*archive));
  }
  ASSIGN_OR_RETURN(Job job, StartEngine(std::move(spec), arguments, console));
  job.host().NoteFileHas(in_file);
  if (archive != nullptr) RETURN_IF_ERROR(job.KeepStateIn(archive));
  server::Service service(arguments, serving, job.host(), std::move(amendments),
                          std::move(receipts));
  return Listen(job, service, *address, guard);
}

}  // namespace freshet::cli
