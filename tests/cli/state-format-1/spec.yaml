plugins: {hash: {type: inproc, settings: {fields: name}}}
pipeline:
  in: {module: file, config: {path: changes.jsonl}}
  out: {module: file, inputs: latest, config: {path: out.csv}}
tables:
  items:
    key: id
    inputs: in
    columns: {price: "decimal(30,2)", at: timestamp, day: date, takes: interval}
  remarks: {inputs: in}
views:
  all: {inputs: items, key: id}
  latest: {inputs: items, key: shelf, ops: [{"@project": {shelf: $.shelf, id: $.id}}]}
  drawn: {inputs: items, ops: [{"@project": {id: $.id, at: {"@now": null}, n: {"@rnd": [0, 1000000]}}}]}
  hashed: {inputs: items, key: id, ops: [{"@project": {id: $.id, name: $.name}}, {"@transform": hash}]}
  ratio: {sql: "SELECT id, 10 / stock AS share FROM items"}
  notes: {inputs: remarks}
