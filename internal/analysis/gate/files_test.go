package gate

import (
	"testing"

	"github.com/assay/assay/report"
)

func TestFilesApart(t *testing.T) {
	read := func(digest string) *report.Run {
		return &report.Run{Files: []report.WorkloadFile{{Name: "a.csv", Digest: digest, Corrections: []string{"context is read"}}}}
	}
	earlier := &report.Run{Settings: []byte(`{"dataset":"a.csv"}`)}
	for _, c := range []struct {
		baseline, candidate *report.Run
		want                string
	}{
		{earlier, read("1"), " The baseline was measured by an Assay that misread a.csv, so measure it again. Now context is read."},
		{read("1"), earlier, " The candidate was measured by an Assay that misread a.csv, so measure it again. Now context is read."},
		{read("1"), read("2"), " The rows of a.csv differ."},
		{read("1"), read("1"), ""},
		{&report.Run{Settings: []byte(`{"input_tokens":128}`)}, read("1"), ""},
	} {
		if got := filesApart(c.baseline, c.candidate); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
