# The suite's view as it stands, in one controller. Its join stores whole objects.
controllers:
  - name: endpoints
    sources: [{apiGroup: "", kind: Service}, {apiGroup: "", kind: Pod}]
    target: {kind: endpoints}
    pipeline:
      "@join":
        "@and":
          - "@eq": [$.Service.metadata.namespace, $.Pod.metadata.namespace]
          - "@selector": [$.Service.spec.selector, $.Pod.metadata.labels]
      "@aggregate":
        - "@select":
            "@eq": ["$.Pod.status.conditions[?(@.type == 'Ready')].status", "True"]
        - "@project":
            metadata: {namespace: $.Service.metadata.namespace, name: $.Service.metadata.name}
            addresses: $.Pod.status.podIP
        - "@gather": [$.metadata, $.addresses]
