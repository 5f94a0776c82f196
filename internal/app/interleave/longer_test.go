package interleave

import (
	"strings"
	"testing"
)

func TestTheLongerCommandHasNoSecrets(t *testing.T) {
	d := Duel{Baseline: target("a", "http://old:8000"), Candidate: target("b", "http://me:hunter2-pw@new:8000")}
	d.Baseline.Endpoint.Headers = []string{"X-Api-Key: abc123def456"}
	d.Args = append(strings.Fields(`duel chat --out d --baseline http://old:8000 --max-rounds=12 --candidate=http://me:hunter2-pw@new:8000 --max-time 1m
		--scrape server=http://exporter/metrics?token=t0p-s3cret --identity-token=eyJhbGciOi --label api_key=k3y --label commit=4f2a --header`), "X-Api-Key: abc123def456")
	want := `assay duel chat --baseline http://old:8000 '--candidate=http://[redacted]@new:8000' --scrape 'server=http://exporter/metrics?token=[redacted]' ` +
		`--identity-token '[redacted]' --label 'api_key=[redacted]' --label commit=4f2a --header 'X-Api-Key: [redacted]' --max-rounds 200`
	if got := d.longerCommand(200); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
