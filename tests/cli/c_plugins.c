/* Plugins in plain C. Each traces its opening and closing to stderr. */
#include <ctype.h>
#include <freshet/plugin.h>
#include <stdio.h>
#include <string.h>

#ifndef ABI
#define ABI FRESHET_ABI_VERSION
#endif
#ifdef NEEDS_DEPENDENCY
int dependency_version(void);
#else
static int dependency_version(void) { return 0; }
#endif

static freshet_bytes text(const char* chars) { return (freshet_bytes){chars, strlen(chars)}; }
static freshet_status fail(freshet_call* call, const char* cause) {
  call->explain(call, text(cause));
  return FRESHET_ERROR;
}

static char url[100];

static freshet_status open_any(const freshet_setting* settings, size_t count, void** instance,
                               freshet_call* call) {
  *instance = NULL;
  if (count > 0) snprintf(url, sizeof(url), "%s", settings[0].value.data);
  if (strstr(url, "/closed") != NULL) return fail(call, url);
  fputs("[open]", stderr);
  return FRESHET_OK;
}
static void close_any(void* instance) { fputs("[close]", stderr); }
static void redact(const freshet_setting* setting, freshet_call* call) {
  if (strcmp(setting->value.data, "db://me:hunter2@host") == 0)
    call->emit(call, text("db://me:***@host"));
}

static freshet_status tell_version(void* instance, const freshet_message* message,
                                   freshet_call* call) {
  char output[32];
  snprintf(output, sizeof(output), "{\"%c\":%d}", tolower(message->origin.data[0]),
           dependency_version());
  return call->emit(call, text(output));
}
static freshet_status leak(void* instance, const freshet_message* message, freshet_call* call) {
  return fail(call, "hunter2 is the wrong password");
}
static freshet_status ill(void* instance, freshet_call* call) { return fail(call, url); }

static freshet_status stumble(void* instance, freshet_call* call) {
  static int runs = 0;
  call->emit(call, text("{}"));
  return ++runs < 3 ? fail(call, "oops") : FRESHET_OK;
}

static freshet_status is_resource(void* instance, freshet_bytes path, freshet_call* call) {
  return FRESHET_OK;
}
static freshet_status begin_page(void* instance, freshet_read* read, freshet_call* call) {
  for (size_t i = 0; i < read->step_count; ++i) {
    const freshet_step* step = &read->steps[i];
    if (step->kind == FRESHET_SELECT)
      fprintf(stderr, "[%s%s%s]", step->field.data, step->op.data, step->value.data);
    for (size_t j = 0; j < step->field_count; ++j) fprintf(stderr, "<%s>", step->fields[j].data);
  }
  read->form = FRESHET_PAGE;
  read->items_path = "$.rows";
  read->cursor_path = "$.links.next";
  return FRESHET_OK;
}
static freshet_status read_page(void* instance, freshet_read* read, freshet_call* call) {
  if (read->cursor.size == 0) {
    call->emit(call, text("{\"rows\":[{\"id\":1},{\"id\":2}],"));
    call->emit(call, text("\"links\":{\"next\":\"b\"}}"));
  } else if (strcmp(read->path.data, "ring") == 0) {
    call->emit(call, text("{\"rows\":[],\"links\":{\"next\":"));
    call->emit(call, text(strcmp(read->cursor.data, "\"b\"") == 0 ? "\"c\"}}" : "\"b\"}}"));
  } else if (strcmp(read->path.data, "torn") == 0 || strcmp(read->cursor.data, "\"b\"") != 0) {
    return fail(call, "no such page");
  } else {
    call->emit(call, text("{\"rows\":[{\"id\":3}]}"));
  }
  return FRESHET_END;
}
static void end_page(void* instance, freshet_read* read) { fputs("[end]", stderr); }

#define PLUGIN(kind, name, version, ...)                                                  \
  &(const freshet_plugin) {                                                               \
    sizeof(freshet_plugin), kind, name, version, redact, open_any, close_any, __VA_ARGS__ \
  }

static const freshet_plugin* const plugins[] = {
    PLUGIN(FRESHET_HANDLER, "version", "1", .handle = tell_version),
    PLUGIN(FRESHET_HANDLER, "leaky", "1", .health = ill, .handle = leak),
    PLUGIN(FRESHET_DESTINATION, "leaky", "2", .handle = leak),
    PLUGIN(FRESHET_WORKER, "clumsy", "1", .run = stumble),
    PLUGIN(FRESHET_DATA_SOURCE, "pages", "1", .is_resource = is_resource, .list = is_resource,
           .begin_read = begin_page, .read_more = read_page, .end_read = end_page)};

const freshet_library* freshet_plugins(void) {
  static const freshet_library library = {ABI, sizeof(plugins) / sizeof(*plugins), plugins};
  return &library;
}
