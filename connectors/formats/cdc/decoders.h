// The change streams of other systems.
#pragma once

#include "connectors/formats/format.h"

namespace freshet {

std::unique_ptr<Transform> NewDebeziumDecoder(const Format& format, const Targets& targets);
std::unique_ptr<Transform> NewMaxwellDecoder(const Format& format, const Targets& targets);
std::unique_ptr<Transform> NewCanalDecoder(const Format& format, const Targets& targets);
std::unique_ptr<Transform> NewWal2JsonDecoder(const Format& format, const Targets& targets);
std::unique_ptr<Transform> NewKubernetesDecoder(const Format& format, const Targets& targets);

// What a kind and the names of its table have in common: `Pod`, `pod` and `pods` give the same.
std::string KubernetesStem(const std::string& name);

}  // namespace freshet
