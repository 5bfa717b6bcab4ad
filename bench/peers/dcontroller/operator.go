package main

import (
	"embed"

	"github.com/go-logr/logr"
	"github.com/l7mp/dcontroller/pkg/api/operator/v1alpha1"
	"github.com/l7mp/dcontroller/pkg/object"
	"github.com/l7mp/dcontroller/pkg/pipeline"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

//go:embed *.yaml
var specs embed.FS

// An operator holds, for each kind, the pipeline that watches it. It passes deltas straight from
// one pipeline to the next, where a deployed one has caches and queues between them.
type operator map[string]pipeline.Evaluator

func loadOperator(name string) (operator, error) {
	text, err := specs.ReadFile(name + ".yaml")
	if err != nil {
		return nil, err
	}
	var spec v1alpha1.OperatorSpec
	if err := yaml.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	watchers := operator{}
	for _, controller := range spec.Controllers {
		var sources []schema.GroupVersionKind
		for _, source := range controller.Sources {
			sources = append(sources, schema.GroupVersionKind{Kind: source.Kind})
		}
		watcher, err := pipeline.New(
			name, controller.Target.Kind, sources, controller.Pipeline, logr.Discard())
		if err != nil {
			return nil, err
		}
		for _, source := range sources {
			watchers[source.Kind] = watcher
		}
	}
	return watchers, nil
}

// push gives `emit` the resulting deltas to the kind that nothing watches.
func (watchers operator) push(delta object.Delta, emit func(object.Delta)) error {
	watcher, watched := watchers[delta.Object.GetKind()]
	if !watched {
		emit(delta)
		return nil
	}
	results, err := watcher.Evaluate(delta)
	if err != nil {
		return err
	}
	for _, result := range results {
		if err := watchers.push(result, emit); err != nil {
			return err
		}
	}
	return nil
}
