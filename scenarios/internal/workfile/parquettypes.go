package workfile

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"time"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// This file reads the columns whose stored integers mean something else: times, durations and decimals.

// typedField is a field whose values come as they are meant.
type typedField struct {
	parquet.Field
	// path joins the names of the fields down to this one, less those that only wrap a list's items.
	path      string
	durations map[string]time.Duration
	// wrapper marks the repeated group between a list and its items.
	wrapper bool
}

// typedRoot is a file's schema, with typedFields.
type typedRoot struct {
	parquet.Node
	durations map[string]time.Duration
}

func (r typedRoot) Fields() (fields []parquet.Field) {
	for _, f := range r.Node.Fields() {
		fields = append(fields, typedField{Field: f, path: "/" + f.Name(), durations: r.durations})
	}
	return fields
}

func (t typedField) Fields() (fields []parquet.Field) {
	_, isList := logicalType(t.Field).(*format.ListType)
	for _, f := range t.Field.Fields() {
		inner := typedField{Field: f, path: t.path, durations: t.durations, wrapper: isList}
		if !isList && !t.wrapper {
			inner.path += "/" + f.Name()
		}
		fields = append(fields, inner)
	}
	return fields
}

func (t typedField) Type() parquet.Type {
	stored := t.Field.Type()
	switch logical := logicalType(t.Field).(type) {
	case *format.TimestampType:
		perSecond := int64(time.Second / unitOf(logical.Unit))
		return converted{stored, func(v parquet.Value) any {
			return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*int64(unitOf(logical.Unit))).UTC()
		}}
	case *format.DateType:
		return converted{stored, func(v parquet.Value) any { return time.Unix(integer(v).Int64()*86400, 0).UTC() }}
	case *format.TimeType:
		return converted{stored, func(v parquet.Value) any { return clockText(integer(v).Int64(), unitOf(logical.Unit), false) }}
	case *format.DecimalType: // The library would round it to a float.
		scale := max(0, min(int(logical.Scale), maxScale))
		divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
		return converted{stored, func(v parquet.Value) any {
			return json.Number(new(big.Rat).SetFrac(integer(v), divisor).FloatString(scale))
		}}
	}
	if unit := t.durations[t.path]; unit != 0 && t.Leaf() {
		return converted{stored, func(v parquet.Value) any { return clockText(v.Int64(), unit, true) }}
	}
	return stored
}

// maxScale is the most digits that Arrow's widest decimal has.
const maxScale = 76

type converted struct {
	parquet.Type
	convert func(parquet.Value) any
}

func (c converted) AssignValue(dst reflect.Value, src parquet.Value) error {
	if !src.IsNull() {
		dst.Set(reflect.ValueOf(c.convert(src)))
	}
	return nil
}

// integer reads a signed integer of any width.
func integer(v parquet.Value) *big.Int {
	switch v.Kind() {
	case parquet.Int32:
		return big.NewInt(int64(v.Int32()))
	case parquet.Int64:
		return big.NewInt(v.Int64())
	}
	b := v.ByteArray()
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

func unitOf(u format.TimeUnit) time.Duration {
	switch u.Value.(type) {
	case *format.MilliSeconds:
		return time.Millisecond
	case *format.MicroSeconds:
		return time.Microsecond
	}
	return time.Nanosecond
}

// clockText writes a time of day or a duration as pandas does.
func clockText(n int64, unit time.Duration, withDays bool) string {
	if n < 0 {
		return fmt.Sprint(n, " ", unitNames[unit])
	}
	perSecond := int64(time.Second / unit)
	seconds := n / perSecond
	clock := time.Unix(seconds%86400, n%perSecond*int64(unit)).UTC().Format("15:04:05.999999999")
	if withDays || seconds >= 86400 {
		return fmt.Sprint(seconds/86400, " days ", clock)
	}
	return clock
}

// Places and values in Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader                                      = 2
	schemaFields                                       = 1
	fieldName, fieldTypeKind, fieldType, fieldChildren = 0, 2, 3, 5
	durationUnit                                       = 0

	arrowStruct, arrowDuration = 13, 18
)

// arrowDurations returns the unit of each duration, by its path. Parquet has no such type: a duration is
// a bare integer, and only the Arrow schema in the file's metadata says what it counts.
func arrowDurations(f *parquet.File) (map[string]time.Duration, error) {
	encoded, ok := f.Lookup("ARROW:schema")
	if !ok {
		return nil, nil
	}
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, err
	}
	if flatbuffers.GetInt32(message) == -1 { // Older writers leave this marker out.
		message = message[4:]
	}
	message = message[4:] // its length
	root := arrowTable{flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}}
	units := map[string]time.Duration{}
	room := len(message) // Damaged offsets could lead in circles.
	var walk func(parent arrowTable, place int, within string, named bool, depth int)
	walk = func(parent arrowTable, place int, within string, named bool, depth int) {
		const deepest = 16
		list := parent.offset(place)
		for i := 0; list != 0 && depth < deepest && room > 0 && i < parent.VectorLen(list); i++ {
			room--
			field := parent.at(parent.Vector(list) + flatbuffers.UOffsetT(4*i))
			path := within
			if name := field.offset(fieldName); named && name != 0 {
				path += "/" + field.String(field.Pos+name)
			}
			kind := field.GetByteSlot(slot(fieldTypeKind), 0)
			if kind == arrowDuration {
				unit := field.table(fieldType).GetInt16Slot(slot(durationUnit), 1)
				units[path] = [...]time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[unit]
			}
			walk(field, fieldChildren, path, kind == arrowStruct, depth+1)
		}
	}
	walk(*root.table(messageHeader), schemaFields, "", true, 0)
	return units, nil
}

type arrowTable struct{ flatbuffers.Table }

func slot(place int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*place) }

func (t *arrowTable) offset(place int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slot(place)))
}

func (t *arrowTable) at(pointer flatbuffers.UOffsetT) arrowTable {
	return arrowTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pointer)}}
}

func (t *arrowTable) table(place int) *arrowTable { return new(t.at(t.Pos + t.offset(place))) }
