package telemetry

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/assay/assay/internal/base/textfile"
)

// Scan hands on every sample of some signals as it was stored, with no merging, for figures that are recomputed.
func Scan(dir string, signals []Signal, each func(Source, Declaration, Point)) error {
	f, err := open(dir)
	if f == nil {
		return err
	}
	defer f.Close()
	sources, wanted := map[string]Source{}, map[float64]Declaration{}
	lines := scanLines(f)
	for lines.Scan() {
		if len(wanted) == 0 && bytes.HasPrefix(lines.Bytes(), []byte(`{"sample"`)) {
			continue // Most runs have none of the signals, and should not pay for decoding.
		}
		var l Line
		if err := json.Unmarshal(lines.Bytes(), &l); err != nil {
			return textfile.InFile(f.Name(), err)
		}
		switch s := l.Sample; {
		case l.Source != nil && len(sources) <= MaxSources:
			sources[l.Source.Name] = *l.Source
		case l.Series != nil && len(wanted) < MaxSeries && slices.Contains(signals, l.Series.Signal):
			wanted[float64(l.Series.ID)] = *l.Series
		case s != nil && s.sound():
			for _, v := range s.Values {
				if len(v) < 2 {
					continue
				}
				if series, ok := wanted[v[0]]; ok {
					each(sources[series.Source], series, Point{FromUS: s.FromUS, ToUS: s.ToUS, Value: v[1]})
				}
			}
		}
	}
	return lines.Err()
}
