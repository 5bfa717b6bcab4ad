// Plugins in a shared library, as C++ functions and classes. Each throws to fail.
//
//   FRESHET_EXPORT(sdk::Function<Uppercase>("uppercase", "1.0.0"), sdk::Class<Geo>("geo", "2.1.0"))
//
// A class may take `const Settings&` to construct, and has the methods of one kind:
//
//   handler       void Handle(const Message&, const Next&);
//   destination   void Write(const Message&);  and perhaps  void Flush();
//   worker        void Run(const Publisher&);
//   data source   bool IsResource(std::string_view path);
//                 void List(std::string_view prefix, const Next&);
//                 Reader Read(freshet_read&);
//
// It may also have `void Health()`, and `static std::string Redact(name, value)`, which gives what
// may be shown of a setting. Without that, nothing is.
#pragma once

#include <freshet/handler.h>
#include <freshet/plugin.h>

#include <array>
#include <chrono>
#include <map>
#include <memory>
#include <string>

namespace freshet::sdk {

inline std::string_view View(freshet_bytes bytes) { return {bytes.data, bytes.size}; }

class Settings {
 public:
  Settings(const freshet_setting* settings, size_t count) {
    for (size_t i = 0; i < count; ++i)
      values_.emplace(View(settings[i].name), View(settings[i].value));
  }

  std::string Get(const std::string& name, const std::string& otherwise) const {
    return values_.contains(name) ? values_.at(name) : otherwise;
  }
  std::string Get(const std::string& name) const {
    if (!values_.contains(name)) throw std::invalid_argument("it needs the setting " + name);
    return values_.at(name);
  }

 private:
  std::map<std::string, std::string> values_;
};

// Any threads may use it. Both give false once the worker is to stop.
class Publisher {
 public:
  explicit Publisher(freshet_call* call) : call_(call) {}

  // Waits for room. If it gives false, the message was not taken.
  bool Publish(std::string_view message) const {
    return call_->emit(call_, {message.data(), message.size()}) == FRESHET_OK;
  }
  bool Wait(std::chrono::milliseconds time) const {
    return call_->wait(call_, static_cast<int32_t>(time.count())) == FRESHET_OK;
  }

 private:
  freshet_call* call_;
};

// Gives some more of a resource, and false at its end.
using Reader = std::function<bool(const Next& next)>;

namespace internal {

inline Next NextOf(freshet_call* call) {
  return [call](std::string_view output) { call->emit(call, {output.data(), output.size()}); };
}

// `work` gives nothing, or false for FRESHET_END.
freshet_status Guarded(freshet_call* call, const auto& work) {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return FRESHET_OK;
    } else {
      return work() ? FRESHET_OK : FRESHET_END;
    }
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    call->explain(call, {cause.data(), cause.size()});
    return dynamic_cast<const Retry*>(&error) == nullptr ? FRESHET_ERROR : FRESHET_RETRY;
  }
}

template <class T, auto kMethod>
freshet_status CallPlain(void* self, freshet_call* call) {
  return Guarded(call, [&] { (static_cast<T*>(self)->*kMethod)(); });
}

template <class T>
void AddLifeCycle(freshet_plugin& plugin) {
  plugin.open = [](const freshet_setting* settings, size_t count, void** self, freshet_call* call) {
    return Guarded(call, [&] {
      if constexpr (std::is_constructible_v<T, const Settings&>) {
        *self = new T(Settings(settings, count));
      } else {
        *self = new T;
      }
    });
  };
  plugin.close = [](void* self) { delete static_cast<T*>(self); };
  if constexpr (requires { &T::Health; }) plugin.health = CallPlain<T, &T::Health>;
  if constexpr (requires { &T::Redact; }) {
    plugin.redact = [](const freshet_setting* setting, freshet_call* call) {
      Guarded(call, [&] { NextOf(call)(T::Redact(View(setting->name), View(setting->value))); });
    };
  }
}

template <class T>
void AddDataSource(freshet_plugin& plugin) {
  plugin.kind = FRESHET_DATA_SOURCE;
  plugin.is_resource = [](void* self, freshet_bytes path, freshet_call* call) {
    return Guarded(call, [&] { return static_cast<T*>(self)->IsResource(View(path)); });
  };
  plugin.list = [](void* self, freshet_bytes prefix, freshet_call* call) {
    return Guarded(call, [&] { static_cast<T*>(self)->List(View(prefix), NextOf(call)); });
  };
  plugin.begin_read = [](void* self, freshet_read* read, freshet_call* call) {
    return Guarded(call, [&] { read->state = new Reader(static_cast<T*>(self)->Read(*read)); });
  };
  plugin.read_more = [](void* /*self*/, freshet_read* read, freshet_call* call) {
    return Guarded(call, [&] { return (*static_cast<Reader*>(read->state))(NextOf(call)); });
  };
  plugin.end_read = [](void* /*self*/, freshet_read* read) {
    delete static_cast<Reader*>(read->state);
  };
}

inline Message MessageOf(const freshet_message* message) {
  return {View(message->id), View(message->origin), View(message->payload)};
}

}  // namespace internal

template <class T>
freshet_plugin Class(const char* name, const char* version) {
  using internal::Guarded;
  freshet_plugin plugin{};
  plugin.size = sizeof(plugin);
  plugin.name = name;
  plugin.version = version;
  internal::AddLifeCycle<T>(plugin);
  if constexpr (requires { &T::Handle; }) {
    plugin.kind = FRESHET_HANDLER;
    plugin.handle = [](void* self, const freshet_message* message, freshet_call* call) {
      return Guarded(call, [&] {
        static_cast<T*>(self)->Handle(internal::MessageOf(message), internal::NextOf(call));
      });
    };
  } else if constexpr (requires { &T::Write; }) {
    plugin.kind = FRESHET_DESTINATION;
    plugin.handle = [](void* self, const freshet_message* message, freshet_call* call) {
      return Guarded(call, [&] { static_cast<T*>(self)->Write(internal::MessageOf(message)); });
    };
    if constexpr (requires { &T::Flush; }) plugin.flush = internal::CallPlain<T, &T::Flush>;
  } else if constexpr (requires { &T::Run; }) {
    plugin.kind = FRESHET_WORKER;
    plugin.run = [](void* self, freshet_call* call) {
      return Guarded(call, [&] { static_cast<T*>(self)->Run(Publisher(call)); });
    };
  } else {
    internal::AddDataSource<T>(plugin);
  }
  return plugin;
}

// A handler with no settings and no state.
template <void (*kHandler)(const Message&, const Next&)>
freshet_plugin Function(const char* name, const char* version) {
  struct Plain {
    void Handle(const Message& message, const Next& next) const { kHandler(message, next); }
  };
  return Class<Plain>(name, version);
}

// Static, or the loader could give all libraries one copy of its variables.
template <class... Plugins>
static const freshet_library* Export(Plugins... each) {
  static const std::array kPlugins = {each...};
  static std::array<const freshet_plugin*, sizeof...(each)> pointers;
  static const freshet_library kLibrary = {FRESHET_ABI_VERSION, pointers.size(), pointers.data()};
  for (size_t i = 0; i < pointers.size(); ++i) pointers[i] = &kPlugins[i];
  return &kLibrary;
}

}  // namespace freshet::sdk

// Once in a library, outside any namespace.
#define FRESHET_EXPORT(...) \
  const freshet_library* freshet_plugins() { return ::freshet::sdk::Export(__VA_ARGS__); }
