package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
	"github.com/assay/assay/internal/protocol"
)

const modelsKey = "workload.models"

// A Model is one of several, or an adapter, among which the sessions are shared.
type Model struct {
	Name   string  `json:"name" need:"" doc:"The name under which the server lists it."`
	Weight float64 `json:"weight" range:">0..1e9" doc:"How often it is drawn, relative to the others. Default: 1."`
}

// finishRoutes checks the models, and the kinds that have an API of their own.
func (d *draft) finishRoutes(p *Phase) error {
	w := &p.Workload
	w.Models = slices.Clone(w.Models)
	for i := range w.Models {
		m, at := &w.Models[i], d.at(itemOf(modelsKey, i)+".name")
		m.Name, m.Weight = strings.TrimSpace(m.Name), cmp.Or(m.Weight, 1)
		if m.Name == "" {
			return at.Errorf("write each as NAME or NAME=WEIGHT", "model %d has no name", i+1)
		} else if slices.ContainsFunc(w.Models[:i], func(other Model) bool { return other.Name == m.Name }) {
			return at.Errorf("keep one, with the sum of their weights", "the model %s is given twice", words.Quote(m.Name))
		}
	}
	for i, k := range w.Mix {
		path := itemOf("workload.mix", i)
		switch inputs := protocol.OfInputs(k.API) != nil; {
		case k.Batch > 0 && k.API != "" && !inputs, k.Batch > 0 && k.API == "" && !d.inputs:
			return d.at(path+".batch").Errorf("give the kind api: embeddings or api: rerank", "%s.batch has no effect on a route that generates", path)
		case inputs && d.has(path+".output_tokens"), inputs && (k.Turns != nil || w.Agents()):
			return d.at(path+".api").Errorf("give output_tokens, turns and sub-agents only to the kinds that generate", "the %s route generates nothing", k.API)
		case inputs:
			w.Mix[i].OutputTokens = nil
		}
	}
	return nil
}

// parseModels reads NAME=WEIGHT,NAME. A name may hold an equals sign if it has a weight.
func parseModels(value string) yamlfile.Node {
	n := yamlfile.Node{Kind: yamlfile.Sequence}
	for item := range strings.SplitSeq(value, ",") {
		fields := []yamlfile.Node{scalar("name", item)}
		if i := strings.LastIndex(item, "="); i >= 0 {
			fields = []yamlfile.Node{scalar("name", item[:i]), scalar("weight", item[i+1:])}
		}
		n.Items = append(n.Items, yamlfile.Node{Kind: yamlfile.Mapping, Items: fields})
	}
	return n
}
