package protocol

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/assay/assay/loadgen/record"
)

// This file holds tool calls: those in a history, which has chat's form, and those in a reply.

type wireCall struct {
	Index    *int         `json:"index,omitempty"`
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function wireFunction `json:"function"`
}

type wireFunction struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// arguments takes a string, or the object that some write in its place.
func (f wireFunction) arguments() (text string) {
	if json.Unmarshal(f.Arguments, &text) != nil {
		return string(f.Arguments)
	}
	return text
}

// A step is what a message has of tool calls.
type step struct {
	Calls    []wireCall `json:"tool_calls,omitempty"`
	ResultOf string     `json:"tool_call_id,omitempty"`
}

func stepOf(m record.Message) (s step) {
	if len(m.Extra) > 0 && json.Unmarshal(m.Extra, &s) != nil {
		return step{}
	}
	return s
}

// CallMessage returns an answer as the next turn's history has it.
func CallMessage(text string, calls []record.ToolCall) record.Message {
	m := record.Message{Role: "assistant", Content: text}
	var s step
	for _, c := range calls {
		s.Calls = append(s.Calls, wireCall{ID: c.ID, Type: "function", Function: wireFunction{c.Name, marshal(ObjectOrEmpty(c.Arguments))}})
	}
	if len(calls) > 0 {
		m.Extra = marshal(s)
	}
	return m
}

// ResultMessage returns the result of the call with an id.
func ResultMessage(id, text string) record.Message {
	return record.Message{Role: "tool", Content: text, Extra: marshal(step{ResultOf: id})}
}

// ObjectOrEmpty returns {} for arguments that are no JSON object, as when the cap cut them. Servers refuse those in a history.
func ObjectOrEmpty(arguments string) string {
	if !strings.HasPrefix(strings.TrimSpace(arguments), "{") || !json.Valid([]byte(arguments)) {
		return "{}"
	}
	return arguments
}

// callFrame holds what a frame of any API says of tool calls.
type callFrame struct {
	Choices []struct {
		Delta, Message struct {
			Calls []wireCall `json:"tool_calls"`
		}
	}
	Type        string
	Index       int
	OutputIndex int `json:"output_index"`
	Delta       json.RawMessage
	Item        callBlock
	Block       callBlock `json:"content_block"`
	// These are of a reply that is not streamed.
	Content, Output []callBlock
}

// A callBlock is an item of Responses, or a content block of Messages.
type callBlock struct {
	Type, ID string
	CallID   string `json:"call_id"`
	Input    json.RawMessage
	wireFunction
}

// callSet gathers calls by their places in the reply.
type callSet struct {
	calls []*gatheredCall
	at    map[int]*gatheredCall
	byID  map[string]*gatheredCall // llama.cpp gives its items no place
}

type gatheredCall struct {
	id, name  string
	arguments []byte
}

// ReadCalls joins the tool calls in a reply's frames, of any API. Only those that set Frame.Calls are needed.
// It is too slow for the path of a chunk.
func ReadCalls(frames [][]byte) (calls []record.ToolCall) {
	if len(frames) == 0 {
		return nil
	}
	set := callSet{at: map[int]*gatheredCall{}, byID: map[string]*gatheredCall{}}
	for _, data := range frames {
		var f callFrame
		_ = json.Unmarshal(data, &f) // a field of another type is passed over, and the others are still read
		set.add(f)
	}
	for _, c := range set.calls {
		calls = append(calls, record.ToolCall{ID: c.id, Name: c.name, Arguments: string(c.arguments)})
	}
	return calls
}

func (s *callSet) add(f callFrame) {
	for _, choice := range f.Choices {
		for i, c := range choice.Delta.Calls {
			s.addPiece(*cmp.Or(c.Index, &i), c)
		}
		if len(s.calls) == 0 {
			for i, c := range choice.Message.Calls {
				s.addPiece(i, c)
			}
		}
	}
	s.addBlock(f.OutputIndex, f.Item)
	s.addBlock(f.Index, f.Block)
	for i, block := range slices.Concat(f.Content, f.Output) {
		s.addBlock(i, block)
	}
	var piece struct {
		Text string `json:"partial_json"`
	}
	place := f.Index
	if f.Type == "response.function_call_arguments.delta" {
		place, piece.Text = f.OutputIndex, wireFunction{Arguments: f.Delta}.arguments()
	} else {
		_ = json.Unmarshal(f.Delta, &piece) // other deltas have none
	}
	if c := s.at[place]; c != nil {
		c.arguments = append(c.arguments, piece.Text...)
	}
}

func (s *callSet) open(place int) *gatheredCall {
	c := new(gatheredCall)
	s.calls, s.at[place] = append(s.calls, c), c
	return c
}

// addPiece starts another call at a new id with a name, since some servers give every call the index 0.
func (s *callSet) addPiece(place int, piece wireCall) {
	c := s.at[place]
	if c == nil || piece.Function.Name != "" && piece.ID != "" && c.id != "" && piece.ID != c.id {
		c = s.open(place)
	}
	c.id = cmp.Or(c.id, piece.ID)
	if piece.Function.Name != c.name { // some repeat it in every piece
		c.name += piece.Function.Name
	}
	c.arguments = append(c.arguments, piece.Function.arguments()...)
}

// addBlock takes a call's start, or the whole of it, which replaces its pieces.
func (s *callSet) addBlock(place int, b callBlock) {
	if b.Type != "function_call" && b.Type != "tool_use" {
		return
	}
	id := cmp.Or(b.CallID, b.ID)
	c := s.byID[id]
	if c == nil || b.Type == "tool_use" {
		c = s.open(place)
	}
	c.id, c.name, s.byID[id] = id, cmp.Or(b.Name, c.name), c
	if given(b.Input) {
		c.arguments = b.Input
	} else if whole := b.arguments(); whole != "" {
		c.arguments = []byte(whole)
	}
}
