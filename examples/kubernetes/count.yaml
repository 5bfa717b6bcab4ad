# Keeps the number of pods with the label app=web in the ConfigMap web-pods.
pipeline:
  cluster:
    module: kubernetes
    config:
      resources:
        - {kind: Pod, namespace: default, labelSelector: app=web, as: web}
  write: {module: kubernetes, inputs: [wanted], config: {resources: configmaps, type: Updater}}
tables:
  web: {inputs: [cluster]}
views:
  wanted:
    inputs: web
    key: [$.metadata.namespace, $.metadata.name]
    ops:
      - "@group": {by: {namespace: $.metadata.namespace}, compute: {pods: {"@count": $}}}
      - "@project":
          metadata: {namespace: $.namespace, name: web-pods}
          data: {count: {"@string": $.pods}}
