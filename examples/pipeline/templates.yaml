# JSON Lines from standard input, as one stage.
stdin-jsonl:
  stages:
    read: {module: stdin}
    lines: {module: parse-lines, inputs: [read]}
    json: {module: parse-json, inputs: [lines]}
  output: json
