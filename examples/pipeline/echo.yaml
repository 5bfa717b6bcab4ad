# Prints each JSON line of standard input.
templates: {local: templates.yaml}
pipeline:
  ingest:
    template: local.stdin-jsonl
    config: {lines: {max-size: 131072}}
  write: {module: stdout, inputs: [ingest]}
