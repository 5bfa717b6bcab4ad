# Counts each team's pods, and notes the count on the team's namespace.
apiVersion: dcontroller.io/v1alpha1
kind: Operator
metadata:
  name: team-usage
spec:
  controllers:
    - name: count-pods
      sources:
        - apiGroup: ""
          kind: Pod
          labelSelector:
            matchExpressions: [{key: tier, operator: NotIn, values: [system]}]
      pipeline:
        - "@group": {by: {team: $.metadata.namespace}, compute: {pods: {"@count": $}}}
        - "@project": {metadata: {name: $.team}, pods: $.pods}
      target: {kind: Usage}

    - name: note-usage
      sources:
        - kind: Usage
        - {apiGroup: "", kind: Namespace}
      pipeline:
        - "@join": {"@eq": [$.Usage.metadata.name, $.Namespace.metadata.name]}
        - "@project":
            metadata:
              name: $.Namespace.metadata.name
              annotations: {example.com/pods: {"@string": $.Usage.pods}}
      target: {apiGroup: "", kind: Namespace, type: Patcher}
