# Takes messages by POST, stamps and redacts them, and appends a view's deltas to deltas.jsonl:
#
#   freshet run examples/plugins/inbox.yaml --plugin-dir build/release/plugin-dir
#   curl -d '{"id":1,"text":"hello","phone":"555 0100"}' 127.0.0.1:7421
plugins:
  http_inbox: {type: library, settings: {port: 7421}, inherit_settings_from_env: true}
  receipt: {type: library, priority: 10}
  redact: {type: inproc, priority: 20, settings: {fields: [phone]}}
  uppercase: {type: library}
  journal: {type: library, settings: {path: deltas.jsonl}}
pipeline:
  posts: {module: plugin, config: {plugin: http_inbox}}
  clean: {module: transform, inputs: [posts], config: {plugin: [receipt, redact]}}
  save: {module: plugin, inputs: [loud], config: {plugin: journal}}
tables:
  messages: {key: id, inputs: [clean]}
views:
  loud: {inputs: [messages], key: id, ops: [{"@transform": uppercase}]}
