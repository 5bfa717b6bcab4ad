# Views for which a change should cost about the same, however large the tables are.
tables:
  a: {key: id}
  b: {key: id}
  c: {key: id}
views:
  equality_join: &equality_join
    inputs: [a, b]
    key: id
    ops:
      - "@join": {"@eq": [$.a.ref, $.b.id]}
      - "@project": {id: $.a.id, version: $.a.version, ref: $.b.ref}
  hot_key: *equality_join  # With all rows under one key.
  three_way_join:
    inputs: [a, c, b]
    key: id
    ops:
      - "@join": {"@and": [{"@eq": [$.a.ref, $.b.id]}, {"@eq": [$.b.ref, $.c.id]}]}
      - "@project": {id: $.a.id, version: $.a.version, ref: $.c.ref}
  selector_join:
    inputs: [a, b]
    key: id
    ops:
      - "@join": {"@selector": [$.b.labels, $.a.labels]}
      - "@project": {id: $.a.id, version: $.a.version, ref: $.b.id}
  max_deleted:
    inputs: [a]
    ops:
      - "@group": {compute: {most: {"@max": $.ref}}}
  top_deleted:
    sql: SELECT id, version FROM a ORDER BY ref DESC LIMIT 10
  lag:
    sql: SELECT id, version, lag(id) OVER (ORDER BY ref) FROM a
