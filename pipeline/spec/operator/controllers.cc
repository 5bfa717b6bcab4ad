#include "pipeline/spec/operator/controllers.h"

#include <algorithm>

#include "expr/json/writer.h"
#include "pipeline/spec/operator/objects.h"
#include "pipeline/spec/settings.h"

namespace freshet::kubernetes {
namespace {

absl::StatusOr<const Located*> Required(const Located& map, std::string_view owner,
                                        std::string_view name) {
  const Located* found = map.Find(name);
  if (found != nullptr && !(found->text.empty() && found->items.empty())) return found;
  return map.Refuse(owner, " needs its ", name);
}

class ControllerParser {
 public:
  ControllerParser(std::string operator_name, std::vector<std::string>& warnings)
      : own_group_(std::move(operator_name) += kViewGroup), warnings_(warnings) {}

  absl::StatusOr<Controller> Parse(const Located& written) {
    RETURN_IF_ERROR(
        written.ExpectSettings("a controller", {"name", "sources", "pipeline", "target"}));
    ASSIGN_OR_RETURN(const Located* name, Required(written, "a controller", "name"));
    RETURN_IF_ERROR(CheckNewName(*name, names_));
    names_.Add(name->text);
    const std::string what = Cat("controller ", Quote(name->text));

    Controller controller{.name = *name};
    ASSIGN_OR_RETURN(const Located* sources, Required(written, what, "sources"));
    for (const Located& source : sources->AsItems()) RETURN_IF_ERROR(AddSource(source, controller));
    if (controller.inputs.empty())
      return sources->Refuse("a Periodic source is no input of the pipeline, so it needs another");
    if (const Located* pipeline = written.Find("pipeline")) controller.pipeline = *pipeline;
    ASSIGN_OR_RETURN(const Located* target, Required(written, what, "target"));
    RETURN_IF_ERROR(SetTarget(*target, controller));
    return controller;
  }

 private:
  absl::StatusOr<Collection> CollectionOf(const Located& written, std::string_view what) const {
    ASSIGN_OR_RETURN(const Located* kind, Required(written, what, "kind"));
    RETURN_IF_ERROR(CheckNewName(*kind, {}));
    const Located* group = written.Find("apiGroup");
    return Collection{kind->text, group == nullptr || group->is_null() ? own_group_ : group->text};
  }

  void Warn(const Located& at, const std::string& text) {
    warnings_.push_back(Cat(at.place.ToString(), ": ", text));
  }

  absl::Status AddSource(const Located& written, Controller& controller) {
    RETURN_IF_ERROR(
        written.ExpectSettings("a source", {"kind", "apiGroup", "version", "type", "namespace",
                                            "labelSelector", "predicate", "parameters", "as"}));
    const Settings settings(written);
    std::string type = "Watcher";
    RETURN_IF_ERROR(settings.Read("type", type));
    if (type == "Periodic") return AddPeriod(written, controller);
    if (type != "Watcher" && type != "OneShot") {
      Warn(written, UnknownName("type", type, {"Watcher", "OneShot", "Periodic"}) +
                        " It is taken for a Watcher");
    }
    ASSIGN_OR_RETURN(const Collection collection, CollectionOf(written, "a source"));
    const Located& alias = *settings.Find(settings.Find("as") == nullptr ? "kind" : "as");
    for (const Controller::Input& other : controller.inputs) {
      if (other.alias.text == alias.text)
        return alias.Refuse("two sources are called ", Quote(alias.text), "; rename one with `as`");
    }
    if (const Located* selector = settings.Find("labelSelector"))
      RETURN_IF_ERROR(ParseLabelSelector(*selector).status());
    if (const Located* predicate = settings.Find("predicate");
        predicate != nullptr && collection.is_view())
      Warn(*predicate, "a predicate has no effect on a view, whose readers see every change");
    controller.inputs.push_back({collection, alias, written, type == "OneShot"});
    return absl::OkStatus();
  }

  static absl::Status AddPeriod(const Located& source, Controller& controller) {
    const Located* parameters = source.Find("parameters");
    const Located* own = parameters == nullptr ? nullptr : parameters->Find("period");
    const Located written = own == nullptr ? Located::From(Value::Text("5m"), source.place) : *own;
    ASSIGN_OR_RETURN(const auto period, ParsePeriod(written));
    if (!controller.period || period < *ParsePeriod(*controller.period))
      controller.period = written;
    return absl::OkStatus();
  }

  absl::Status SetTarget(const Located& written, Controller& controller) const {
    RETURN_IF_ERROR(written.ExpectSettings("a target", {"kind", "apiGroup", "version", "type"}));
    ASSIGN_OR_RETURN(controller.target, CollectionOf(written, "a target"));
    controller.written_target = written;
    std::string type;
    RETURN_IF_ERROR(Settings(written).ReadChoice("type", {"Updater", "Patcher"}, type));
    controller.patches = type == "Patcher";
    return absl::OkStatus();
  }

  const std::string own_group_;
  std::vector<std::string>& warnings_;
  NameIndex names_;
};

}  // namespace

absl::StatusOr<std::vector<Controller>> ParseControllers(const Located& root,
                                                         std::vector<std::string>& warnings) {
  const Located* spec = &root;
  if (root.Find("controllers") == nullptr) {
    if (const Located* kind = root.Find("kind"); kind != nullptr && kind->text != "Operator")
      return kind->Refuse("only the kind Operator can be run, and this is ", Quote(kind->text));
    RETURN_IF_ERROR(
        root.ExpectSettings("an Operator", {"spec", "apiVersion", "kind", "metadata", "status"}));
    ASSIGN_OR_RETURN(spec, Required(root, "an Operator", "spec"));
  }
  RETURN_IF_ERROR(spec->ExpectSettings("an Operator's spec", {"controllers"}));
  ASSIGN_OR_RETURN(const Located* list, Required(*spec, "an Operator", "controllers"));
  constexpr size_t kMostControllers = 255;
  if (list->kind != Located::kList || list->items.size() > kMostControllers)
    return list->Refuse("controllers is a list of at most ", kMostControllers);

  ControllerParser parser(NameOf(root.ToValue()).second, warnings);
  std::vector<Controller> controllers;
  for (const Located& written : list->items) {
    ASSIGN_OR_RETURN(controllers.emplace_back(), parser.Parse(written));
  }
  return controllers;
}

}  // namespace freshet::kubernetes
