# The pods of your current cluster that have no node yet, as they come and go.
pipeline:
  cluster: {module: kubernetes, config: {resources: [pods]}}
tables:
  pods: {inputs: [cluster]}
views:
  unscheduled:
    inputs: pods
    key: [namespace, name]
    ops:
      - "@select": {"@isnil": $.spec.nodeName}
      - "@project": {namespace: $.metadata.namespace, name: $.metadata.name}
