package policy

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/yamlfile"
)

// Load reads a policy file. An error names the file and the line.
func Load(path string) (*Policy, error) {
	text, err := textfile.Read(path, yamlfile.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return Parse(path, text)
}

// Parse reads the text of the policy file at path.
func Parse(path string, text []byte) (*Policy, error) {
	p := Default()
	p.Path, p.Text, p.Digest = path, string(text), digest(text)
	if err := yamlfile.Read(path, "a policy", text, p.keys().Read); err != nil {
		return nil, err
	}
	if p.Method == ByIntervals && len(p.TwinRules) > 0 {
		return nil, fmt.Errorf("%s:%d: the method %s does not have this rule's figure\nhint: remove the rule, or the method", path, p.TwinRules[0].Line, ByIntervals)
	}
	return p, nil
}

// resolve makes a path relative to the policy file. It leaves URIs, such as env://KEY, alone.
func (p *Policy) resolve(ref string) (string, error) {
	if strings.Contains(ref, "://") {
		return ref, nil
	}
	return yamlfile.Beside(p.Path, ref), nil
}
