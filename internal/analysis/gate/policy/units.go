package policy

import (
	"errors"
	"regexp"
	"strconv"
)

var quantityForm = regexp.MustCompile(`^([0-9]{1,12}(?:\.[0-9]+)?|\.[0-9]+) ?(\S+)$`)

// quantity splits a number that is not negative from its unit, which is empty if text is not of that form.
func quantity(text string) (float64, string) {
	m := quantityForm.FindStringSubmatch(text)
	if m == nil {
		return 0, ""
	}
	v, _ := strconv.ParseFloat(m[1], 64) // The pattern admits only numbers.
	return v, m[2]
}

func cost(text string) (float64, error) {
	v, unit := quantity(text + " _")
	if unit != "_" {
		return 0, errors.New("give a number with no currency, such as 0.8")
	}
	return v, nil
}

func share(text string) (float64, error) {
	v, unit := quantity(text)
	if unit != "%" || v > 100 {
		return 0, errors.New("give a percentage from 0% to 100%, with its sign, such as 5%")
	}
	return v / 100, nil
}

// tolerance is a percentage that may pass 100%, as a latency can.
func tolerance(text string) (float64, error) {
	v, unit := quantity(text)
	if unit != "%" || v <= 0 || v > 10_000 {
		return 0, errors.New("give a percentage above 0% and up to 10000%, with its sign, such as 10%")
	}
	return v / 100, nil
}

var millisecondsIn = map[string]float64{"us": 1e-3, "µs": 1e-3, "ms": 1, "s": 1e3, "m": 60e3, "h": 3600e3, "d": 86400e3}

func milliseconds(text string) (float64, error) {
	v, unit := quantity(text)
	v *= millisecondsIn[unit]
	if millisecondsIn[unit] == 0 || v > 36500*millisecondsIn["d"] {
		return 0, errors.New("give a time of up to 100 years with one unit (us, ms, s, m, h or d), such as 500ms")
	}
	return v, nil
}
