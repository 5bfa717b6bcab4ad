package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"github.com/l7mp/dcontroller/pkg/object"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

type identity struct{ kind, namespace, name string }

func identify(kind string, of object.Object) identity {
	return identity{kind, of.GetNamespace(), of.GetName()}
}

// A cluster turns change lines into events. A pipeline retracts the body that comes with a delete,
// so the live objects are kept, as Δ-controller's own controllers keep them.
type cluster map[identity]object.Object

func (live cluster) event(line []byte) (object.Delta, error) {
	var change struct {
		Op    string         `json:"op"`
		Table string         `json:"table"`
		Doc   map[string]any `json:"doc"`
	}
	if err := kubejson.Unmarshal(line, &change); err != nil {
		return object.NilDelta, err
	}
	changed := object.New()
	changed.SetUnstructuredContent(change.Doc)
	id := identify(change.Table, changed)
	if change.Op != "delete" {
		live[id] = changed
		return object.Delta{Type: object.Upserted, Object: changed}, nil
	}
	stored, known := live[id]
	if !known {
		return object.NilDelta, fmt.Errorf("a delete of the unknown object %v", id)
	}
	delete(live, id)
	return object.Delta{Type: object.Deleted, Object: stored}, nil
}

// A deltaWriter nets the events of a step: at most one line a key, and none if it ends as it began.
type deltaWriter struct {
	out     *bufio.Writer
	step    int
	pending map[identity]object.Delta
	shown   map[identity]map[string]any
}

func newDeltaWriter(out io.Writer) *deltaWriter {
	return &deltaWriter{
		out:     bufio.NewWriter(out),
		pending: map[identity]object.Delta{},
		shown:   map[identity]map[string]any{},
	}
}

func (w *deltaWriter) note(delta object.Delta) {
	w.pending[identify(delta.Object.GetKind(), delta.Object)] = delta
}

func (w *deltaWriter) endStep() error {
	w.step++
	encoder := json.NewEncoder(w.out)
	for id, delta := range w.pending {
		before := w.shown[id]
		op, doc := "delete", before
		if delta.Type == object.Deleted {
			delete(w.shown, id)
		} else {
			op, doc = "upsert", delta.Object.UnstructuredContent()
			delete(doc, "apiVersion")
			delete(doc, "kind")
			w.shown[id] = doc
		}
		if reflect.DeepEqual(before, w.shown[id]) {
			continue
		}
		key := []string{id.namespace, id.name}
		line := map[string]any{"step": w.step, "view": id.kind, "op": op, "key": key, "doc": doc}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	clear(w.pending)
	return w.out.Flush()
}
