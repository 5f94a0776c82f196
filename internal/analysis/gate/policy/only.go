package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	y "github.com/assay/assay/internal/base/yamlfile"
)

// A Row names rules of a verdict, in the words of verdict.json. An empty Kind stands for any.
type Row struct {
	Phase     string `json:"phase"`
	Group     string `json:"group,omitempty"`
	Metric    string `json:"metric"`
	Statistic string `json:"statistic,omitempty"`
	Kind      string `json:"kind,omitempty"`
}

func (r Row) String() string {
	return strings.TrimSpace(r.Metric+" "+r.Statistic) + " in " + strings.TrimSpace(r.Phase+" "+r.Group)
}

func (p *Policy) readOnly(n y.Node) error {
	if err := y.Each(p.readRow)(n); err != nil || len(p.Only) > 0 {
		return err
	}
	return n.Errorf("name a rule, or leave it out", "is an empty list")
}

func (p *Policy) readRow(n y.Node) error {
	n.Key = "an entry of only"
	var names []string
	for _, m := range metric.All {
		names = append(names, m.Name)
	}
	var r Row
	err := y.Keys{
		"phase":     y.Into(&r.Phase, y.Plain),
		"group":     y.Into(&r.Group, y.Plain),
		"metric":    y.Into(&r.Metric, y.OneOf[string](names...)),
		"statistic": y.Into(&r.Statistic, y.OneOf[string](ruleStatistics...)),
		"kind":      y.Into(&r.Kind, y.OneOf[string]("relative", "difference", "at-most", "at-least")),
	}.Read(n)
	if err == nil && (r.Phase == "" || r.Metric == "") {
		return n.Errorf("take them from a rule in verdict.json", "needs a phase and a metric")
	}
	p.Only = append(p.Only, r)
	return err
}

// Narrow returns a policy with p's terms that judges only some rows, and allows some differences. It has a
// text of its own, without what ties p to particular runs: their signers, their build and their age.
func (p *Policy) Narrow(path string, rows []Row, allow []string) (*Policy, error) {
	var text []byte
	write := func(prefix string, value any) {
		encoded, _ := json.Marshal(value) // It holds only text.
		text = fmt.Appendf(text, "%s %s\n", prefix, encoded)
	}
	if p.Text != "" {
		err := y.Read(p.Path, "a policy", []byte(p.Text), func(root y.Node) error {
			return root.Entries(func(n y.Node) error {
				if !slices.Contains([]string{"signers", "expect", "max_age", "method", "allow", "only"}, n.Key) {
					write(n.Key+":", asWritten(n))
				}
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
	}
	if p.Method != "" {
		write("method:", p.Method)
	}
	if len(allow) > 0 {
		write("allow:", allow)
	}
	text = append(text, "only:\n"...)
	for _, r := range rows {
		write("  -", r)
	}
	return Parse(path, text)
}

// asWritten keeps every scalar as text, so that a phase named 1.10 does not become 1.1.
func asWritten(n y.Node) any {
	switch n.Kind {
	case y.Mapping:
		members := map[string]any{}
		for _, item := range n.Items {
			members[item.Key] = asWritten(item)
		}
		return members
	case y.Sequence:
		items := []any{}
		for _, item := range n.Items {
			items = append(items, asWritten(item))
		}
		return items
	}
	return n.Value
}
