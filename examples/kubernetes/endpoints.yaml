# For each service, the addresses of the ready pods that its selector picks.
tables:
  services: {key: [$.metadata.namespace, $.metadata.name]}
  pods: {key: [$.metadata.namespace, $.metadata.name]}

views:
  endpoints:
    inputs: [services, pods]
    key: [namespace, service]
    ops:
      - "@join":
          "@and":
            - "@eq": [$.services.metadata.namespace, $.pods.metadata.namespace]
            - "@selector": [$.services.spec.selector, $.pods.metadata.labels]
      - "@select":
          "@eq": ["$.pods.status.conditions[?(@.type == 'Ready')].status", "True"]
      - "@project":
          namespace: $.services.metadata.namespace
          service: $.services.metadata.name
          addresses: $.pods.status.podIP
      - "@gather": [[$.namespace, $.service], $.addresses]
