# For each service, the addresses of the ready pods that its selector picks. The operators are all
# Δ-controller's, and so are the conventions: a table is named for its kind, and a result has metadata.
tables:
  Service: {key: [$.metadata.namespace, $.metadata.name]}
  Pod: {key: [$.metadata.namespace, $.metadata.name]}
views:
  endpoints:
    inputs: [Service, Pod]
    key: [$.metadata.namespace, $.metadata.name]
    ops:
      - "@join":
          "@and":
            - "@eq": [$.Service.metadata.namespace, $.Pod.metadata.namespace]
            - "@selector": [$.Service.spec.selector, $.Pod.metadata.labels]
      - "@select":
          "@eq": ["$.Pod.status.conditions[?(@.type == 'Ready')].status", "True"]
      - "@project":
          metadata:
            namespace: $.Service.metadata.namespace
            name: $.Service.metadata.name
          addresses: $.Pod.status.podIP
      - "@gather": [$.metadata, $.addresses]
