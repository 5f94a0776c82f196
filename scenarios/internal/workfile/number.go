package workfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// locale is what a table's numbers and dates leave unsaid.
type locale struct{ decimalComma, dayFirst bool }

// spelling reads numbers and dates under one locale, and notes where another might differ.
type spelling struct {
	locale
	table         bool // JSON knows no other locale for numbers
	pointMayGroup bool // a file that is not comma-separated may come from where 1.234 is a thousand
	line          int
	numberDoubt   error
	dateDoubt     error
}

func (s *spelling) alternatives() (other []locale) {
	if s.numberDoubt != nil {
		other = append(other, locale{!s.decimalComma, s.dayFirst})
	}
	if s.dateDoubt != nil {
		other = append(other, locale{s.decimalComma, !s.dayFirst})
	}
	return other
}

func (s *spelling) doubt() error {
	return cmp.Or(s.dateDoubt, s.numberDoubt)
}

// decimal is a number, not negative, held exactly: a float64 cannot hold a date to the microsecond.
type decimal struct{ whole, billionths int64 }

const billion = 1_000_000_000

func (d decimal) less(e decimal) bool {
	return d.whole < e.whole || d.whole == e.whole && d.billionths < e.billionths
}

var (
	errNotNumber = errors.New("it must be a number")
	errNegative  = errors.New("it must not be negative")
	errTooLarge  = errors.New("that is too large")

	scientific   = regexp.MustCompile(`^([+-]?)(\d*)\.?(\d*)(?:[eE]([+-]?\d{1,3}))?$`)
	groupedPoint = regexp.MustCompile(`^[1-9]\d{0,2}((,\d{2,3})*,\d{3}|([ '’]\d{3})+)(\.\d*)?$`)
	groupedComma = regexp.MustCompile(`^[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?$`)
	ungroup      = strings.NewReplacer(" ", "", "'", "", "’", "", ",", "", ".", "")
)

func isDigit(c byte) bool { return c-'0' <= 9 }

// number reads a number however it is spelt.
func (s *spelling) number(b []byte) (decimal, error) {
	d, places, ok := plainNumber(b)
	if ok && (places < 0 || !s.decimalComma && (places != 3 || !s.pointMayGroup)) {
		return d, nil
	}
	text := strings.TrimSpace(norm.NFKC.String(string(b)))
	if s.table && s.numberDoubt == nil && (strings.Contains(text, ",") || s.pointMayGroup && groupedComma.MatchString(text) && strings.Contains(text, ".")) {
		s.numberDoubt = textfile.Errorf(s.line, "%s may have a decimal mark or a thousands separator, and no other row settles it; write numbers as 1234.5 in a comma-separated file", words.Quote(b))
	}
	mark, grouped := ".", groupedPoint
	if s.decimalComma {
		mark, grouped = ",", groupedComma
	}
	whole, fraction, marked := strings.Cut(text, mark)
	if s.table && grouped.MatchString(text) {
		whole = ungroup.Replace(whole)
	}
	if strings.Contains(whole, ".") {
		return d, errNotNumber
	}
	if marked {
		whole += "." + fraction
	}
	return exactNumber(whole)
}

// plainNumber is the fast path, for digits and perhaps a point; places is -1 without one.
func plainNumber(b []byte) (d decimal, places int, ok bool) {
	i := 0
	for ; i < len(b) && isDigit(b[i]); i++ {
		d.whole = d.whole*10 + int64(b[i]-'0')
	}
	if i == 0 || i > 18 || i < len(b) && b[i] != '.' {
		return d, 0, false
	}
	if i == len(b) {
		return d, -1, true
	}
	d.billionths, places = fractionOf(b[i+1:])
	return d.carried(), places, i+1+places == len(b)
}

// fractionOf reads the digits after a decimal mark, rounding to billionths, and counts them.
func fractionOf(b []byte) (billionths int64, n int) {
	scale := int64(billion)
	for ; n < len(b) && isDigit(b[n]); n++ {
		if n == 9 && b[n] >= '5' {
			billionths++
		}
		scale /= 10
		billionths += int64(b[n]-'0') * scale
	}
	return billionths, n
}

func (d decimal) carried() decimal {
	return decimal{d.whole + d.billionths/billion, d.billionths % billion}
}

// exactNumber reads a sign and an exponent too, by moving the point among the digits.
func exactNumber(text string) (decimal, error) {
	m := scientific.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return decimal{}, errNotNumber
	}
	digits := m[2] + m[3]
	if m[1] == "-" && strings.Trim(digits, "0") != "" {
		return decimal{}, errNegative
	}
	exponent, _ := strconv.Atoi(m[4]) // Absent is zero.
	point := len(m[2]) + exponent
	digits = strings.Repeat("0", max(0, -point)) + digits + strings.Repeat("0", max(0, point-len(digits)))
	point = max(point, 0)
	whole, err := strconv.ParseInt("0"+digits[:point], 10, 64)
	if err != nil || whole == math.MaxInt64 {
		return decimal{}, errTooLarge
	}
	billionths, _ := fractionOf([]byte(digits[point:]))
	return decimal{whole, billionths}.carried(), nil
}

// tokens reads a count of tokens; an absent cell is 0.
func (s *spelling) tokens(c cell) (int, error) {
	if c.name == nil {
		return 0, nil
	}
	d, err := s.number(c.b)
	switch {
	case err != nil:
		return 0, c.fault(err)
	case d.billionths != 0:
		return 0, c.fault(errors.New("it must be a whole number of tokens"))
	case d.whole > maxTokens:
		return 0, c.fault(fmt.Errorf("the limit is %d tokens", maxTokens))
	}
	return int(d.whole), nil
}

func (c cell) fault(err error) error {
	if c.nested && c.b[0] == '{' {
		return fmt.Errorf(`%s is an object; give each request a record of its own (in pandas, to_json(orient="records"))`, c.label())
	}
	return fmt.Errorf("%s is %s; %w", c.label(), words.Quote(c.b), err)
}

var hexID = regexp.MustCompile(`^(0x)?[0-9a-fA-F]{8,}$`)

// blockIDs reads a list of ids as JSON, Python or NumPy prints it.
func blockIDs(c cell) ([]uint64, error) {
	list := bytes.TrimSpace(c.b)
	if len(list) >= 2 && list[0] == '[' && list[len(list)-1] == ']' {
		list = list[1 : len(list)-1]
	}
	var ids []uint64
	for start, i := 0, 0; i <= len(list); i++ {
		if i < len(list) && list[i] != ',' && list[i] > ' ' {
			continue
		}
		if i > start {
			id, ok := blockID(list[start:i])
			if !ok {
				return nil, c.fault(fmt.Errorf("it must be a list of whole numbers or hex hashes, and %s is neither", words.Quote(list[start:i])))
			}
			if ids == nil {
				ids = make([]uint64, 0, bytes.Count(list, []byte{','})+1)
			}
			ids = append(ids, id)
		}
		start = i + 1
	}
	return ids, nil
}

func blockID(b []byte) (uint64, bool) {
	if d, _, ok := plainNumber(b); ok {
		return uint64(d.whole), d.billionths == 0
	}
	text := strings.Trim(string(b), `"'`)
	if id, err := strconv.ParseUint(text, 10, 64); err == nil {
		return id, true
	}
	if id, err := strconv.ParseInt(text, 10, 64); err == nil {
		return uint64(id), true
	}
	if hexID.MatchString(text) {
		h := fnv.New64a()
		h.Write([]byte(strings.ToLower(text)))
		return h.Sum64(), true
	}
	d, err := exactNumber(text)
	return uint64(d.whole), err == nil && d.billionths == 0
}
