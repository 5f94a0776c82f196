package telemetry

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Publish copies a run's telemetry, which must be readable, without any text that could name a host:
// addresses, messages, labels, and the names that the user gave to exporters and events.
func Publish(from, to string) error {
	in, err := os.Open(filepath.Join(from, File))
	if err != nil {
		return err
	}
	defer in.Close()
	f, err := os.OpenFile(filepath.Join(to, File), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	encoder := json.NewEncoder(out)
	lines, names := scanLines(in), publicNames{}
	for err == nil && lines.Scan() {
		if line := (Line{}); json.Unmarshal(lines.Bytes(), &line) == nil {
			names.hide(&line)
			err = encoder.Encode(&line)
		}
	}
	return errors.Join(err, lines.Err(), out.Flush(), f.Close())
}

// publicNames numbers the names of each kind that it hides, so that one name always gets one stand-in.
type publicNames map[[2]string]string

func (p publicNames) of(kind, name string) string {
	key := [2]string{kind, name}
	if p[key] == "" {
		p[key] = fmt.Sprint(kind, "-", len(p)+1)
	}
	return p[key]
}

func (p publicNames) source(name string) string {
	if name == "engine" || name == "local" || name == "nvidia-smi" || name == "read-probe" {
		return name
	}
	return p.of("source", name)
}

func (p publicNames) hide(l *Line) {
	if s := l.Source; s != nil {
		s.Name, s.Address = p.source(s.Name), ""
	}
	if s := l.Series; s != nil {
		s.Source = p.source(s.Source)
		if s.Signal.Info().Group == "other" {
			metric, _, _ := strings.Cut(s.Device, "{")
			s.Device = fmt.Sprint(metric, " #", s.ID)
		}
	}
	if f := l.Flaw; f != nil {
		f.Source, f.Message = p.source(f.Source), ""
	}
	if e := l.Event; e != nil {
		e.Name = p.of("event", e.Name)
	}
}
