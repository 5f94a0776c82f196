package fio

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/probe"
)

func small(paths ...string) Options {
	o := Defaults()
	o.Paths, o.Large, o.File, o.Duration = paths, 128<<10, 4<<20, 200*time.Millisecond
	return o
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	for want, change := range map[string]func(*Options){
		"is a device":        func(o *Options) { o.Paths = []string{os.DevNull} },
		"is not a folder":    func(o *Options) { o.Paths = []string{"fio_test.go"} },
		"multiples of 4 KiB": func(o *Options) { o.Small = 1000 },
		"twice the reads":    func(o *Options) { o.Depth = 64 },
	} {
		o := small(dir)
		change(&o)
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

const fioOutput = `note: something
{"fio version":"fio-3.33","jobs":[{"error":0,"read":{"total_ios":900,"iops":450.5,"bw_bytes":1845248,
"clat_ns":{"mean":1},"lat_ns":{"percentile":{"50.000000":250000,"99.000000":4000000}}}}]}`

func TestFioOutput(t *testing.T) {
	var got probe.Test
	version, err := parseOutput([]byte(fioOutput), &got)
	if want := (probe.Test{Reads: 900, IOPS: 450.5, BytesPerSecond: 1845248, P50MS: 0.25, P99MS: 4}); err != nil || got != want || version != "fio-3.33" {
		t.Errorf("%+v, %v", got, err)
	}
	for _, bad := range []string{"", `{"jobs":[{}]}`, strings.Replace(fioOutput, `"error":0`, `"error":5`, 1)} {
		if _, err := parseOutput([]byte(bad), new(probe.Test)); err == nil {
			t.Errorf("%q gave figures", bad)
		}
	}
}

func TestRealFioTouchesNothingButItsOwnFile(t *testing.T) {
	root := t.TempDir()
	odd, bystander := filepath.Join(root, `kv:cache $x,"y"\ z`), filepath.Join(root, "kv")
	if err := os.Mkdir(odd, 0o700); err != nil || os.WriteFile(bystander, []byte("mine"), 0o600) != nil {
		t.Fatal(err)
	}
	untouched := func() {
		t.Helper()
		inside, _ := os.ReadDir(odd)
		beside, _ := os.ReadDir(root)
		if text, _ := os.ReadFile(bystander); len(inside) != 0 || len(beside) != 2 || string(text) != "mine" {
			t.Errorf("the folders hold %v and %v", inside, beside)
		}
	}
	o := small(odd, root)
	o.Fio, o.Depth = enginetest.Program(t, "fio"), 2
	o.Note = func(string, ...any) { untouched() } // so that not even a kill could leave anything
	r, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range r.Paths[0].Tests {
		if size := test.BytesPerSecond / test.IOPS / float64(test.BlockBytes); size < 0.99 || size > 1.01 {
			t.Errorf("the reads were not of the size that was asked for: %+v", test)
		}
	}
	saved := filepath.Join(t.TempDir(), probe.FileName(1))
	if err := evidence.Save(saved, r); err != nil || evidence.Save(saved, r) == nil {
		t.Fatalf("a result is saved once, and never over another: %v", err)
	}
	if again, err := probe.Load(saved); err != nil || !reflect.DeepEqual(again, r) || r.Ratios[1].P99 != r.Paths[1].Tests[1].P99MS/r.Paths[0].Tests[1].P99MS {
		t.Errorf("%+v came back as %+v, %v", r, again, err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	o.Duration, o.Depth = time.Hour, 1
	if _, err := Run(ctx, o); err == nil || err.Error() != "interrupted" {
		t.Error(err)
	}
	untouched()
}
