package secret

import (
	"encoding/json"
	"maps"
	"slices"
)

// MaskJSON returns a JSON value without the secrets that it has at any depth, and adds them to the set.
func (s *Set) MaskJSON(value json.RawMessage) json.RawMessage {
	s.maskJSON(value, plain) // A secret may be repeated before the place that gives it away.
	return s.maskJSON(value, plain)
}

func (s *Set) maskJSON(value json.RawMessage, under suspicion) json.RawMessage {
	var (
		text   *string
		number json.Number
		list   []json.RawMessage
		object map[string]json.RawMessage
		masked any
	)
	switch {
	case json.Unmarshal(value, &text) == nil:
		if text == nil {
			return value
		} else if under.covers(*text) {
			s.Add(*text)
			s.addFound(*text)
			*text = Mask
		}
		masked = s.MaskText(*text)
	case json.Unmarshal(value, &number) == nil && under == sure && under.covers(number.String()):
		s.addFound(number.String())
		masked = Mask
	case json.Unmarshal(value, &list) == nil:
		masked = s.maskList(list, under)
	case json.Unmarshal(value, &object) == nil:
		masked = s.maskObject(object, under)
	default:
		return value
	}
	out, _ := json.Marshal(masked) // made of what was just decoded
	return out
}

// maskList takes a flag, or the first of two items, for the name of the next.
func (s *Set) maskList(list []json.RawMessage, under suspicion) []json.RawMessage {
	masked := make([]json.RawMessage, len(list))
	name := ""
	for i, item := range list {
		masked[i] = s.maskJSON(item, max(under, suspect(name)))
		if name = textOf(item); len(list) != 2 && (name == "" || name[0] != '-') {
			name = ""
		}
	}
	return masked
}

// maskObject also knows the shape {"name": N, "value": V}.
func (s *Set) maskObject(object map[string]json.RawMessage, under suspicion) map[string]json.RawMessage {
	masked := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		name := key
		if key == "value" {
			name = textOf(object["name"]) + " " + textOf(object["key"])
		}
		masked[Scrub(key)] = s.maskJSON(object[key], max(under, suspect(name)))
	}
	return masked
}

func textOf(value json.RawMessage) (text string) {
	_ = json.Unmarshal(value, &text) // Any other value has none.
	return text
}
