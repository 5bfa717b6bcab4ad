/* The interface between Freshet and a plugin in a shared library. It is plain C.
 *
 * A library exports freshet_plugins(). Within one ABI version, structs grow only at their ends.
 *
 * Bytes that the engine passes are valid until the function returns, and have a NUL after them. The
 * engine copies those that it is given. Calls on one instance take turns, though on any thread;
 * only `run` overlaps the others. No exception may leave a function.
 */
#ifndef FRESHET_PLUGIN_H
#define FRESHET_PLUGIN_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FRESHET_ABI_VERSION 1

typedef int32_t freshet_status;
enum {
  FRESHET_OK = 0,
  FRESHET_RETRY = 1, /* It failed, and another attempt may do. */
  FRESHET_ERROR = 2,
  FRESHET_END = 3 /* No more, or no. */
};

typedef struct freshet_bytes {
  const char* data;
  size_t size;
} freshet_bytes;

/* The engine's side of one call, for use until that returns. In `run`, any thread may use it. */
typedef struct freshet_call freshet_call;
struct freshet_call {
  /* Hands over one result. In `run` it waits for room, and gives FRESHET_END if the worker is to
   * stop, in which case the message was not taken. */
  freshet_status (*emit)(freshet_call* call, freshet_bytes bytes);
  /* Says why the function is about to fail. */
  void (*explain)(freshet_call* call, freshet_bytes message);
  /* In `run`: waits up to this long, and gives FRESHET_END as soon as the worker is to stop. */
  freshet_status (*wait)(freshet_call* call, int32_t milliseconds);
};

/* A value that is not text comes as JSON. */
typedef struct freshet_setting {
  freshet_bytes name;
  freshet_bytes value;
} freshet_setting;

typedef struct freshet_message {
  freshet_bytes id;     /* Its file and line, where it has them. Else a number. */
  freshet_bytes origin; /* The view or the stage that sends it. */
  freshet_bytes payload;
} freshet_message;

/* Work that a data source may do on plain documents. The engine does all of it again. */
enum { FRESHET_SELECT = 1, FRESHET_PROJECT = 2 };
typedef struct freshet_step {
  int32_t kind;
  /* A select may drop a document that has `field`, holding text or a number as `value` does, if the
   * comparison is false. Text compares by its bytes. */
  freshet_bytes field;
  freshet_bytes op;    /* =, !=, <, <=, > or >= */
  freshet_bytes value; /* JSON. */
  /* A project may drop each field that is not among these in any letter case. */
  const freshet_bytes* fields;
  size_t field_count;
} freshet_step;

enum {
  FRESHET_DOCUMENTS = 0, /* Each result is one JSON document. */
  FRESHET_JSON = 1,      /* The results are chunks of JSON Lines, or of an array. */
  FRESHET_CSV = 2,
  FRESHET_PAGE = 3 /* The results are chunks of one JSON text, which may lead to another. */
};

typedef struct freshet_read {
  freshet_bytes path;
  freshet_bytes cursor; /* JSON: what the last page had at `cursor_path`. Empty for the first. */
  const freshet_step* steps;
  size_t step_count;

  /* The plugin fills in the rest, which starts as zero. */
  size_t steps_taken; /* The first so many. */
  int32_t form;
  int32_t is_gzip;
  /* JSONPaths in a page, valid until `end_read`: its list of documents, and a value that is null or
   * missing in the last page. */
  const char* items_path;
  const char* cursor_path;
  void* state;
} freshet_read;

enum { FRESHET_HANDLER = 1, FRESHET_WORKER = 2, FRESHET_DATA_SOURCE = 3, FRESHET_DESTINATION = 4 };

typedef struct freshet_plugin {
  size_t size; /* sizeof(freshet_plugin) */
  int32_t kind;
  const char* name;
  const char* version;

  /* Any kind may have these. */
  /* Emits what may be shown of a setting. If it emits nothing, or is null, nothing is shown. */
  void (*redact)(const freshet_setting* setting, freshet_call* call);
  freshet_status (*open)(const freshet_setting* settings, size_t count, void** instance,
                         freshet_call* call);
  void (*close)(void* instance); /* Once for each `open` that succeeded, even if the run fails. */
  freshet_status (*health)(void* instance, freshet_call* call);

  /* A handler emits each output, or nothing to drop the message. A destination takes it. */
  freshet_status (*handle)(void* instance, const freshet_message* message, freshet_call* call);
  /* A destination may have this. It follows each run of messages, and so the last of a step. */
  freshet_status (*flush)(void* instance, freshet_call* call);

  /* A worker emits messages until it is told to stop, or has no more. If it fails, it is run again.
   */
  freshet_status (*run)(void* instance, freshet_call* call);

  /* A data source has all of these. */
  /* FRESHET_OK if the path can be read, and FRESHET_END if not. */
  freshet_status (*is_resource)(void* instance, freshet_bytes path, freshet_call* call);
  /* Emits the path of each resource under the prefix, which may be empty. */
  freshet_status (*list)(void* instance, freshet_bytes prefix, freshet_call* call);
  freshet_status (*begin_read)(void* instance, freshet_read* read, freshet_call* call);
  /* Emits some more, and gives FRESHET_END with or after the last. */
  freshet_status (*read_more)(void* instance, freshet_read* read, freshet_call* call);
  void (*end_read)(void* instance, freshet_read* read); /* Once for each that began. */
} freshet_plugin;

typedef struct freshet_library {
  int32_t abi_version; /* FRESHET_ABI_VERSION */
  size_t count;
  const freshet_plugin* const* plugins;
} freshet_library;

/* What it gives must last for ever. */
__attribute__((visibility("default"))) const freshet_library* freshet_plugins(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
