package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/base/yamlfile"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/protocol/valid"
)

// This file reads a workload's system prompt, tools and schema.

// A Document is JSON, or the path of a file that holds JSON or YAML. In a scenario it may be written as YAML.
type Document string

var documentType = reflect.TypeFor[Document]()

// Inline reports whether the document is no path.
func (d Document) Inline() bool { return strings.IndexAny(strings.TrimSpace(string(d)), "{[") == 0 }

// An Offer is what every request of a workload has beside its own prompt, with its files read.
type Offer struct {
	System string
	Tools  []protocol.Tool
	Choice protocol.Choice
	Format *protocol.Format
}

const (
	systemKey, systemFileKey = "workload.system", "workload.system_file"
	toolsKey, schemaKey      = "workload.tools", "workload.json_schema"
	longestDocument          = 4 << 20
)

func (d *draft) finishOffer(p *Phase) (err error) {
	w := &p.Workload
	if w.System+w.SystemFile == "" && w.Tools+w.JSONSchema == "" {
		return nil
	}
	o := &Offer{System: w.System}
	if w.SystemFile != "" {
		if o.System, err = d.readText(systemFileKey, &w.SystemFile); err != nil {
			return err
		}
	}
	// Neither the ends of its lines nor the one that an editor adds should change the plan.
	o.System = strings.TrimRight(strings.ReplaceAll(o.System, "\r\n", "\n"), "\n")
	if err := cmp.Or(d.readTools(w, o), d.readSchema(w, o)); err != nil {
		return err
	}
	w.Offer = o
	w.NaturalStop = w.NaturalStop || o.Format != nil || o.Tools != nil && o.Choice.Mode != protocol.ChoiceNone
	return nil
}

func (d *draft) readText(key string, path *string) (string, error) {
	*path = d.resolvePath(key, *path)
	data, err := textfile.Read(*path, longestDocument)
	if err != nil {
		return "", d.at(key).Errorf("a path in a scenario file is relative to that file, and one on the command line to the current folder",
			"cannot read %.300s: %v", *path, textfile.WithoutPath(err))
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return "", d.at(key).Errorf("save it as UTF-8", "%.300s: %v", *path, err)
	} else if strings.TrimSpace(text) == "" {
		return "", d.at(key).Errorf("fill it, or leave "+key+" out", "%.300s is empty", *path)
	}
	return text, nil
}

// readDocument returns compact JSON, with its keys in the order given, which is that in which a model must write them.
func (d *draft) readDocument(key string, document *Document) ([]byte, error) {
	text, source := string(*document), key
	if !document.Inline() {
		source = text
		var err error
		if text, err = d.readText(key, &source); err != nil {
			return nil, err
		}
		*document = Document(source)
	}
	var out bytes.Buffer
	if json.Compact(&out, []byte(text)) == nil {
		return out.Bytes(), nil
	}
	n, err := yamlfile.Parse(source, []byte(text))
	if err != nil {
		return nil, err
	}
	return inOrder(n)
}

func inOrder(n yamlfile.Node) ([]byte, error) {
	var e jx.Encoder
	switch n.Kind {
	case yamlfile.Mapping:
		e.ObjStart()
	case yamlfile.Sequence:
		e.ArrStart()
	default:
		text, err := n.MarshalJSON()
		if err != nil {
			err = n.At.Errorf("put it in quotes", "%s is no value that JSON has", words.Quote(n.Value))
		}
		return text, err
	}
	for _, item := range n.Items {
		text, err := inOrder(item)
		if err != nil {
			return nil, err
		}
		if n.Kind == yamlfile.Mapping {
			e.FieldStart(item.Key)
		}
		e.Raw(text)
	}
	if n.Kind == yamlfile.Mapping {
		e.ObjEnd()
	} else {
		e.ArrEnd()
	}
	return e.Bytes(), nil
}

func (d *draft) readTools(w *Workload, o *Offer) error {
	if w.Tools == "" {
		return nil
	}
	text, err := d.readDocument(toolsKey, &w.Tools)
	if err != nil {
		return err
	}
	var list struct{ Tools []json.RawMessage }
	if json.Unmarshal(text, &list.Tools) != nil && (json.Unmarshal(text, &list) != nil || list.Tools == nil) {
		list.Tools = []json.RawMessage{text}
	}
	const hint = "list functions, each with a name, a description and the JSON Schema of its parameters"
	at := d.at(toolsKey)
	var names []string
	for i, text := range list.Tools {
		t := protocol.ReadTool(text)
		switch unknown := protocol.UnreadOfTool(text); {
		case t.Name == "":
			return at.Errorf(hint, "tool %d is no function with a name", i+1)
		case slices.Contains(names, t.Name):
			return at.Errorf("keep one of the two", "two tools are named %s", words.Quote(t.Name))
		case t.Parameters == nil && unknown != "":
			return at.Errorf(hint, "the tool %s has no parameters, and the unknown key %s", words.Quote(t.Name), words.Quote(unknown))
		case t.Parameters != nil:
			if err := valid.CheckSchema(t.Parameters); err != nil {
				return at.Errorf(hint, "the parameters of the tool %s are no usable JSON Schema: %.300v", words.Quote(t.Name), err)
			}
		}
		o.Tools, names = append(o.Tools, t), append(names, t.Name)
	}
	modes := []string{protocol.ChoiceAuto, protocol.ChoiceRequired, protocol.ChoiceNone}
	switch {
	case names == nil:
		return at.Errorf(hint, "%s lists no tool", toolsKey)
	case w.ToolChoice == "" || slices.Contains(modes, w.ToolChoice):
		o.Choice.Mode = w.ToolChoice
	case slices.Contains(names, w.ToolChoice):
		o.Choice = protocol.Choice{Mode: protocol.ChoiceRequired, Name: w.ToolChoice}
	default:
		return d.at("workload.tool_choice").Errorf(words.Suggest(w.ToolChoice, append(modes, names...)),
			"%s is not auto, required, none or the name of a tool", words.Quote(w.ToolChoice))
	}
	return nil
}

func (d *draft) readSchema(w *Workload, o *Offer) error {
	if w.JSONSchema == "" {
		return nil
	}
	text, err := d.readDocument(schemaKey, &w.JSONSchema)
	if err != nil {
		return err
	}
	o.Format = protocol.UnwrapSchema(text)
	if err := valid.CheckSchema(o.Format.Schema); err != nil {
		return d.at(schemaKey).Errorf("give one JSON Schema, with all that it refers to under $defs", "%s is no usable JSON Schema: %.300v", schemaKey, err)
	}
	if !valid.Constrains(o.Format.Schema) {
		return d.at(schemaKey).Errorf(`give a schema, such as {"type": "object", "properties": …}, not a sample answer`,
			"%s has no keyword of JSON Schema, so any answer would be valid", schemaKey)
	}
	if w.NewSchemas > 0 && o.Format.WithProperty("a") == nil {
		return d.at("workload.new_schemas").Errorf("wrap the answer in an object", "a schema is made new by a further property, and this one has no object with properties")
	}
	return nil
}
