package workfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/base/textfile"
)

// stampKind is how an arrival time is written. A file must keep to one kind.
type stampKind uint8

const (
	noTime stampKind = iota
	bareNumber
	localDate
	zonedDate
	timeOfDay
	elapsed
)

func (k stampKind) String() string {
	return [...]string{"no time", "a number", "a date with no zone", "a date with a zone", "a time of day", "a duration"}[k]
}

// stamp is an arrival time: in the file's unit for a bare number, and otherwise in seconds.
type stamp struct {
	decimal
	kind stampKind
}

var (
	errNotTime = errors.New("it must be a number, or a date such as 2024-01-31 18:17:03.25")

	dateAndClock = regexp.MustCompile(`(?i)^(?:(.*?)(?:T|,? +|_))?(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? *([AP]M)? *(Z|UTC|GMT)? *(?:([+-]\d\d):?(\d\d)?)?(?: UTC)?$`)
	numericDate  = regexp.MustCompile(`^(\d{1,2})([/.-])(\d{1,2})[/.-](\d{4}|\d\d)$`)
	dayCount     = regexp.MustCompile(`^(\d{1,4}) days?$`)
	dateLayouts  = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
		"Jan 2, 2006", "Jan 2 2006", "January 2, 2006", "Mon, 2 Jan 2006", "Monday, January 2, 2006",
	}
)

func (s *spelling) stamp(c cell) (stamp, error) {
	if st, ok := isoStamp(c.b); ok {
		return st, nil
	}
	d, err := s.number(c.b)
	if err == nil {
		return stamp{d, bareNumber}, nil
	}
	if !errors.Is(err, errNotNumber) {
		return stamp{}, c.fault(err)
	}
	st, ok := s.date(strings.TrimSpace(norm.NFKC.String(string(c.b))))
	if !ok {
		return stamp{}, c.fault(errNotTime)
	}
	return st, nil
}

// isoStamp is the fast path, for the dates of published traces.
func isoStamp(b []byte) (stamp, bool) {
	var buf [48]byte
	if len(b) < 19 || len(b) >= len(buf) || b[4] != '-' || b[10] != ' ' && b[10] != 'T' {
		return stamp{}, false
	}
	text, kind := append(buf[:0], b...), zonedDate
	text[10] = 'T'
	if sign := b[len(b)-6]; sign != '+' && sign != '-' && b[len(b)-1] != 'Z' {
		text, kind = append(text, 'Z'), localDate
	}
	var t time.Time
	if t.UnmarshalText(text) != nil {
		return stamp{}, false
	}
	return stamp{decimal{t.Unix(), int64(t.Nanosecond())}, kind}, t.Unix() >= 0
}

// date reads other spellings. A date with no zone is taken as written, never as the machine's local time.
func (s *spelling) date(text string) (stamp, bool) {
	m := dateAndClock.FindStringSubmatch(text)
	if m == nil {
		return stamp{}, false
	}
	day, half := m[1], strings.ToUpper(m[6]) // half is AM, PM or empty.
	hour, minute, second := atoi(m[2]), atoi(m[3]), atoi(m[4])
	if hour > 23 || minute > 59 || second > 60 || half != "" && hour > 12 || day == "" && m[4] == "" {
		return stamp{}, false
	}
	if half != "" {
		hour %= 12
	}
	if half == "PM" {
		hour += 12
	}
	st := stamp{decimal{whole: hour*3600 + minute*60 + second}, localDate}
	st.billionths, _ = fractionOf([]byte(m[5]))
	st.decimal = st.carried()
	if days := dayCount.FindStringSubmatch(day); days != nil {
		st.whole += atoi(days[1]) * 86400
		st.kind = elapsed
		return st, true
	}
	if day == "" {
		st.kind = timeOfDay
		return st, m[8] == ""
	}
	if m[7]+m[8] != "" {
		st.kind = zonedDate
	}
	if m[8] != "" {
		st.whole -= atoi(m[8])*3600 + atoi(m[8][:1]+m[9])*60
	}
	midnight, ok := s.day(day)
	st.whole += midnight.Unix()
	return st, ok && st.whole >= 0
}

func (s *spelling) day(text string) (time.Time, bool) {
	layouts := dateLayouts
	if m := numericDate.FindStringSubmatch(text); m != nil {
		month, day := m[1], m[3]
		if s.dayFirst || m[2] == "." {
			month, day = day, month
		}
		if s.dateDoubt == nil && m[2] != "." {
			s.dateDoubt = textfile.Errorf(s.line, "%q may have the day or the month first, and no other row settles it; write dates as 2024-01-31", text)
		}
		text = m[4] + "-" + month + "-" + day
		layouts = []string{"2006-1-2", "06-1-2"}
	}
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// atoi reads digits that a pattern has matched; none are 0.
func atoi(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}
