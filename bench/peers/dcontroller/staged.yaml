# The same view, tuned by hand. The join copies all that it stores on every event, so two views cut
# the objects down first, and changes to other fields never reach it.
controllers:
  - name: selectors
    sources: [{apiGroup: "", kind: Service}]
    target: {kind: Selector}
    pipeline:
      "@aggregate":
        - "@project":
            metadata: {namespace: $.metadata.namespace, name: $.metadata.name}
            selector: $.spec.selector
  - name: ready-pods
    sources: [{apiGroup: "", kind: Pod}]
    target: {kind: ReadyPod}
    pipeline:
      "@aggregate":
        - "@select":
            "@eq": ["$.status.conditions[?(@.type == 'Ready')].status", "True"]
        - "@project":
            metadata: {namespace: $.metadata.namespace, name: $.metadata.name}
            labels: $.metadata.labels
            address: $.status.podIP
  - name: endpoints
    sources: [{kind: Selector}, {kind: ReadyPod}]
    target: {kind: endpoints}
    pipeline:
      "@join":
        "@and":
          - "@eq": [$.Selector.metadata.namespace, $.ReadyPod.metadata.namespace]
          - "@selector": [$.Selector.selector, $.ReadyPod.labels]
      "@aggregate":
        - "@project":
            metadata: $.Selector.metadata
            addresses: $.ReadyPod.address
        - "@gather": [$.metadata, $.addresses]
