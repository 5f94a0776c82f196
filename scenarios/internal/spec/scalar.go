package spec

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// decimal leaves out what Go's parser would also take, such as NaN and hexadecimal.
var decimal = regexp.MustCompile(`^[-+]?(\d[\d_]*\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func parseNumber(text string) (float64, bool) {
	if !decimal.MatchString(text) {
		return 0, false
	}
	// A number too great to hold comes back infinite, which no range holds.
	v, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return v, true
}

// decodeScalar reads text as the field's type. path names it in errors.
func decodeScalar(f field, text, path string, at origin) (reflect.Value, error) {
	v := reflect.New(f.typ).Elem()
	var err *Error
	switch {
	case f.typ == durationType:
		err = setDuration(v, f, text)
	case f.typ.Kind() == reflect.String:
		err = setString(v, f, text)
	case f.typ.Kind() == reflect.Bool:
		v.SetBool(strings.EqualFold(text, "true"))
		if !v.Bool() && !strings.EqualFold(text, "false") {
			err = &Error{Cause: "must be true or false", Hint: "write true or false"}
		}
	default:
		err = setNumber(v, f, text)
	}
	if err != nil {
		return v, at.errorf(err.Hint, "%s %s, not %s", path, err.Cause, quote(text))
	}
	return v, nil
}

func setString(v reflect.Value, f field, text string) *Error {
	switch {
	case f.enum != nil && !slices.Contains(f.enum, text):
		return &Error{Cause: "must be a known value", Hint: choose(text, "the values", f.enum)}
	case strings.TrimSpace(text) == "":
		return &Error{Cause: "must be some text", Hint: "give it a value or leave it out"}
	}
	v.SetString(text)
	return nil
}

func setDuration(v reflect.Value, f field, text string) *Error {
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if _, bare := parseNumber(text); err != nil && bare {
		return &Error{Cause: "must have a unit", Hint: fmt.Sprintf("write %.20ss for seconds or %.20[1]sms for milliseconds", text)}
	}
	if err != nil {
		return &Error{Cause: "must be a time", Hint: "write a number and one of us, ms, s, m and h, such as 500ms or 1m30s"}
	}
	if !f.span.holds(float64(d)) {
		return &Error{Cause: "must be " + f.span.String(), Hint: f.doc}
	}
	v.SetInt(int64(d))
	return nil
}

func setNumber(v reflect.Value, f field, text string) *Error {
	x, ok := parseNumber(text)
	switch {
	case !ok:
		return &Error{Cause: "must be a plain number", Hint: numberHint(f, text)}
	case !f.span.holds(x):
		return &Error{Cause: "must be " + f.span.String(), Hint: numberHint(f, text)}
	case v.CanFloat():
		v.SetFloat(x + 0) // Adding 0 turns -0 into 0.
	case x != math.Trunc(x):
		return &Error{Cause: "must be a whole number", Hint: f.doc}
	case v.CanInt():
		v.SetInt(int64(x))
	default:
		// A seed has more digits than a float holds.
		n, err := strconv.ParseUint(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil {
			return &Error{Cause: "must be digits that fit in 64 bits", Hint: f.doc}
		}
		v.SetUint(n)
	}
	return nil
}

func numberHint(f field, text string) string {
	_, high := f.span.bounds()
	x, number := parseNumber(strings.TrimSpace(strings.TrimSuffix(text, "%")))
	switch {
	case high.value == 1 && number && x > 0 && x < 100 && (x > 1 || strings.HasSuffix(text, "%")):
		return fmt.Sprintf("for %g%% write %.10g", x, x/100)
	case strings.Contains(text, ","):
		return "write numbers without commas, as in 4096 or 0.5; several values go in a sweep"
	case !number:
		return "write the number alone, with no unit. " + f.doc
	}
	return f.doc
}
