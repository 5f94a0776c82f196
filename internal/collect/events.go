package collect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/report"
)

const maxEventsBytes = 4 << 20

// lookBack is how long before the run an event may end and still be kept, since its effects may last.
const lookBack = time.Minute

const timeForm = `(\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?(?:[Zz]|UTC|[+-]\d\d(?::?\d\d)?))?|\d{9,}(?:\.\d+)?|\+[\d.]+[a-zµ][\d.a-zµ]*)`

var (
	leadingTime = regexp.MustCompile(`^"?` + timeForm + `"?(?:[\s,;|]+(?:""[\s,;|]+)?|$)`)
	header      = regexp.MustCompile(`(?i)^("?(start|time|from|timestamp)"?[\s,;|]|sep=.$)`)
	looksTimed  = regexp.MustCompile(`^"?(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|\d{1,2}:\d\d|[AaPp][Mm]\b)`)
)

// checkEvents allows a file that does not exist yet, since a script may write it during the run.
func checkEvents(path string) error {
	if path == "" {
		return nil
	}
	_, err := readEvents(path, time.Now(), 0)
	if errors.Is(err, textfile.ErrNotUTF8) {
		return nil // Only the names suffer, and the run reports it.
	}
	if errors.Is(err, os.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
	}
	if err != nil {
		return fmt.Errorf("--events: %w", err)
	}
	return nil
}

func (r *Recorder) events() ([]telemetry.Event, []report.Finding) {
	if r.options.Events == "" {
		return nil, nil
	}
	events, err := readEvents(r.options.Events, r.origin, r.now())
	for i := range events {
		events[i].Name = clip(secret.MaskText(r.redact(events[i].Name)))
	}
	if err != nil {
		return events, []report.Finding{{Code: "telemetry-events", Message: "events may be missing or misnamed: " + err.Error()}}
	}
	return events, nil
}

func readEvents(path string, origin time.Time, endUS int64) ([]telemetry.Event, error) {
	data, err := textfile.ReadRegular(path, maxEventsBytes)
	if err != nil {
		return nil, err
	}
	text, notText := textfile.Decode(data)
	events, err := parseEvents(text, origin, endUS)
	if err == nil || errors.Is(notText, textfile.ErrNUL) {
		err = notText
	}
	return events, textfile.InFile(path, err)
}

// parseEvents returns the events that touch the run, beside the error of the first line that is none.
func parseEvents(text string, origin time.Time, endUS int64) (events []telemetry.Event, first error) {
	begun := false
	for i, line := range strings.Split(strings.ReplaceAll(text, "\u00a0", " "), "\n") {
		line = strings.Trim(line, " \t,;|\x1a")
		if strings.Trim(line, `",;|`) == "" || line[0] == '#' || !begun && header.MatchString(line) {
			continue
		}
		begun = true
		event, err := parseEvent(line, origin)
		switch {
		case err != nil:
		case event.ToUS < -lookBack.Microseconds() || event.FromUS > endUS:
		case len(events) == telemetry.MaxEvents:
			err = fmt.Errorf("a run keeps %d events at most", telemetry.MaxEvents)
		default:
			events = append(events, event)
		}
		first = cmp.Or(first, textfile.At(i+1, err))
	}
	return events, first
}

func parseEvent(line string, origin time.Time) (event telemetry.Event, err error) {
	var times []int64
	for match := leadingTime.FindStringSubmatch(line); match != nil && len(times) < 2; match = leadingTime.FindStringSubmatch(line) {
		at, err := parseTime(match[1], origin)
		if err != nil {
			return event, err
		}
		times = append(times, at.Microseconds())
		line = line[len(match[0]):]
	}
	if inner, quoted := strings.CutPrefix(line, `"`); quoted && strings.HasSuffix(inner, `"`) {
		line = strings.ReplaceAll(inner[:len(inner)-1], `""`, `"`)
	}
	line = strings.TrimSpace(line)
	switch {
	case len(times) == 0 || line == "" || looksTimed.MatchString(line):
		return event, errors.New("write START [END] NAME, with times such as 2026-03-01T14:00:00Z, 1772373600 or +30s")
	case times[len(times)-1] < times[0]:
		return event, errors.New("the event ends before it starts")
	}
	return telemetry.Event{Name: line, FromUS: times[0], ToUS: times[len(times)-1]}, nil
}

// parseTime returns the time since origin.
func parseTime(text string, origin time.Time) (time.Duration, error) {
	if text[0] == '+' {
		return time.ParseDuration(text)
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil {
		if seconds > 1e10 {
			return 0, fmt.Errorf("%.40s is too large for a time in Unix seconds", text)
		}
		return time.UnixMicro(int64(seconds*1e6 + 0.5)).Sub(origin), nil
	}
	plain := text[:10] + "T" + strings.NewReplacer(" ", "", "UTC", "Z", "z", "Z").Replace(text[11:])
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"Z07:00", "Z0700", "Z07"} {
			if at, err := time.Parse("2006-01-02T"+clock+zone, plain); err == nil {
				return at.Sub(origin), nil
			}
		}
	}
	return 0, fmt.Errorf("%.40s is no time with a zone; write it as date -Iseconds does, such as 2026-03-01T14:00:00+01:00", text)
}
