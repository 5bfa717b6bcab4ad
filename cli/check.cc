#include "cli/job.h"

namespace freshet::cli {

ExitStatus CheckCommand(const Arguments& arguments) {
  Console console;
  const absl::StatusOr<std::unique_ptr<Engine>> engine = StartEngine(arguments, {}, console);
  if (!engine.ok()) return ExitStatusOf(engine.status(), console);
  const Spec& spec = (*engine)->spec();
  console.Say(Cat(arguments.spec, " is valid: ", Count(std::ssize(spec.tables), "table"), ", ",
                  Count(std::ssize(spec.ViewNames()), "view")));
  return kDone;
}

}  // namespace freshet::cli
