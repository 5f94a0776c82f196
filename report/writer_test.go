package report

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/assay/assay/internal/base/strict"
	"github.com/assay/assay/loadgen/record"
)

func TestRoundTrip(t *testing.T) {
	run, plans, records := varied()
	w, dir := start(t, run, plans, records)
	sofar, err := w.Summary()
	must(t, err)
	rep, err := w.Finish("", Finding{Code: "mine", Message: "Mine."})
	must(t, err)
	sofar.Findings = append([]Finding{{Code: "mine", Message: "Mine."}}, sofar.Findings...)
	read, err := Read(dir)
	must(t, err)
	checked, err := Check(dir)
	must(t, err)
	for _, other := range []*Report{sofar, read, checked} {
		if d := strict.Diff(rep, other, strict.Options{}); d != nil {
			t.Error(*d)
		}
	}
	var back []*record.Record
	for r, err := range Records(dir) {
		must(t, err)
		back = append(back, r)
	}
	if !reflect.DeepEqual(back, records) {
		t.Error("the records changed")
	}
	for range Records(dir) {
		break
	}
	names, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil || len(names) != 4 {
		t.Errorf("the folder holds %v: %v", names, err)
	}
	if _, err := w.Finish(""); err == nil || w.Append(records[0]) == nil {
		t.Error("a finished run could be changed")
	}
}

func TestEmptyRun(t *testing.T) {
	w, dir := start(t, testRun(), nil, nil)
	_, err := w.Finish("")
	must(t, err)
	data, err := os.ReadFile(filepath.Join(dir, reportFile))
	must(t, err)
	if text := string(data); !strings.Contains(text, `"findings": []`) || !strings.Contains(text, `"phases": []`) {
		t.Error(text)
	}
}

func TestPhaseLog(t *testing.T) {
	again, unreached, skipped := closedLoop("p", 1), closedLoop("unreached", 1), closedLoop("skipped", 1)
	again.Requests, unreached.Requests, skipped.Skipped = new(int64(1)), new(int64(7)), "no restart command"
	w, dir := start(t, testRun(), []PhaseLog{closedLoop("p", 9), skipped, unreached, again}, steady(1, nil))
	_, err := w.Finish("interrupted")
	must(t, err)
	rep, err := Check(dir)
	must(t, err)
	same(t, "report", []any{rep.Status, rep.Stopped, len(rep.Phases), rep.Phases[0].Concurrency.Planned, rep.Phases[1].Requests.Unsent, codes(rep)},
		`["partial","interrupted",2,1,7,["few-samples","partial","phase-skipped","unsent"]]`)
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	must(t, CheckFree(dir))
	var won atomic.Int32
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			w, err := Create(dir, testRun())
			if err == nil {
				won.Add(1)
				_, err = w.Finish("")
			}
			if err != nil && !errors.Is(err, ErrExists) {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if won.Load() != 1 {
		t.Errorf("%d writers got the folder", won.Load())
	}
	for _, path := range []string{dir, filepath.Join(dir, runFile)} {
		if err := CheckFree(path); !errors.Is(err, ErrExists) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestReadAfterKill(t *testing.T) {
	for _, c := range []struct{ tail, report string }{{"", ""}, {`{"id":"r9","se`, `{"schema":"assay.rep`}, {"{\"id\x00\x00", "\x00"}} {
		w, dir := start(t, testRun(), []PhaseLog{closedLoop("p", 1)}, steady(2, nil))
		_, err := w.requests.file.WriteAt([]byte(c.tail), w.requests.size)
		must(t, err)
		if c.report != "" {
			must(t, os.WriteFile(filepath.Join(dir, reportFile), []byte(c.report), 0o666))
		}
		rep, err := Read(dir)
		must(t, err)
		same(t, "report", []any{rep.Status, rep.Phases[0].Requests.OK, rep.Phases[0].Throughput.Requests, rep.Findings[0].Code}, `["partial",2,1,"no-report"]`)
		if slices.Contains(codes(rep), "torn-line") != (c.tail != "") {
			t.Errorf("tail %q gave %v", c.tail, codes(rep))
		}
		if _, err := Check(dir); err == nil {
			t.Error("a run with no report checked")
		}
	}
}

type fullDisk struct{ file *os.File }

func (d fullDisk) WriteAt(p []byte, at int64) (int, error) {
	n, _ := d.file.WriteAt(p[:len(p)/2], at)
	return n, syscall.ENOSPC
}

func TestFullDisk(t *testing.T) {
	records := steady(2, nil)
	w, dir := start(t, testRun(), []PhaseLog{closedLoop("p", 1)}, records[:1])
	w.requests.out = fullDisk{w.requests.file}
	if err := w.Append(records[1]); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	if info, err := w.reserve.file.Stat(); err != nil || info.Size() != 2<<20 {
		t.Errorf("no room was made for the last records: %v, %v", info, err)
	}
	must(t, os.Mkdir(filepath.Join(dir, reportFile+".tmp"), 0o777))
	rep, err := w.Finish("the disk is full")
	if rep == nil || err == nil {
		t.Fatalf("got %v and %v, want a report and an error", rep, err)
	}
	same(t, "report", []any{rep.Phases[0].Requests.OK, codes(rep)}, `[1,["few-samples","partial"]]`)
}

func TestAppendRefusesWhatCouldNotBeRead(t *testing.T) {
	w, _ := start(t, testRun(), nil, nil)
	if err := w.Append(request(0, 0, 9, 5)); err == nil || w.requests.size != 0 {
		t.Errorf("chunks out of order were written: %v", err)
	}
	r := request(0, 0, 5, 9)
	// Under the race detector, encoding/json's pool drops a quarter of its buffers at random.
	fewest := math.Inf(1)
	for range 30 {
		fewest = min(fewest, testing.AllocsPerRun(1, func() { must(t, w.Append(r)) }))
	}
	if fewest > 0 {
		t.Errorf("Append allocates %v times", fewest)
	}
}
